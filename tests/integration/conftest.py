import os
import shutil
import tempfile
from pathlib import Path

import pytest
from cross import Builder
from harness import Daemon, need
from installation import Installation


@pytest.fixture
def daemon():
    # Not pytest's own directory: a socket's path must be short, and other users must reach it.
    directory = Path(tempfile.mkdtemp(prefix="probed-", dir="/tmp"))
    directory.chmod(0o755)
    instance = Daemon(directory)
    try:
        yield instance
        instance.stop()
    finally:
        shutil.rmtree(directory)


@pytest.fixture(scope="session")
def builder(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("cross"))


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    need("meson")
    return Installation(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def as_nobody():
    """Options for subprocess that run a program as another user."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    return {"user": 65534, "group": 65534, "extra_groups": []}


def pytest_collection_modifyitems(items):
    for item in items:
        if "builder" in item.fixturenames:
            item.add_marker("emulated")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """With PROBED_NO_SKIP set, as in CI, a missing tool is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("PROBED_NO_SKIP") and "needs " in str(report.longrepr):
        report.outcome = "failed"
