import os
import shutil
import signal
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


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and the tests' children would inherit it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"builder", "browser"} & set(item.fixturenames):
            item.add_marker("plain_only")


# The skips that CI allows. No machine can run every test.
ALLOWED_SKIPS = {
    "is not built for this system or with these sanitizers": "it is tested in the plain build",
    "only C programs load a sanitized library": "the same",
    "the page's compiler flags have no sanitizer": "the same",
    "the sanitized build leaves the pass out": "the same",
    "this kernel or chip cannot turn it off": "a virtual machine may hide that control",
}


def refuse_skip(report):
    """With PROBED_NO_SKIP set, as in CI, any other skip is a failure."""
    is_allowed = any(reason in str(report.longrepr) for reason in ALLOWED_SKIPS)
    if report.skipped and os.environ.get("PROBED_NO_SKIP") and not is_allowed:
        report.outcome, report.longrepr = "failed", f"CI does not allow this: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield).get_result())
