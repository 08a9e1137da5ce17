"""libprobed, through a C program that uses only its public header."""

import shutil
import signal
import sys

import pytest
from harness import BUILD, MUL, ROOT, need, output

NO_DAEMON, TIMEOUT, DAMAGED, SYSTEM, NOT_READY = 9, 10, 11, 13, 5


def ask(daemon, *then, program="shared", **variables):
    env = {**daemon.env, **{name: str(value) for name, value in variables.items()}}
    lines = output(BUILD / "tests" / f"client-{program}", MUL, *then, env=env).splitlines()
    return dict(line.split(" ", 1) for line in lines)


@pytest.mark.parametrize("program", ["shared", "static"])
@pytest.mark.parametrize("source", ["file", "socket"])
def test_it_agrees_with_the_daemon(daemon, program, source):
    profile = daemon.start().call("profile")
    if source == "file":
        daemon.stop()
    else:
        (daemon.run_dir / "profile").unlink()
    assert ask(daemon, program=program, TIMEOUT_MS=60000) == {
        "error": "0",
        "value": "3",
        "record": "cycles measured stable",
        "fingerprint": profile["fingerprint"],
        "generation": str(profile["generation"]),
        "keys": ",".join(profile["values"]) + ",",
        "current": "1",
    }


def test_without_a_daemon_the_fallback_answers(daemon):
    answer = ask(daemon)
    assert (answer["error"], answer["value"]) == (str(NO_DAEMON), "-1")
    assert answer["fingerprint"] == "0" * 16


@pytest.mark.parametrize("source", ["file", "socket"])
def test_a_publication_outdates_an_open_profile(daemon, source):
    daemon.start()
    if source == "socket":
        (daemon.run_dir / "profile").unlink()
    measure = f"'{BUILD}/client/probectl' measure >/dev/null"
    assert ask(daemon, measure, TIMEOUT_MS=60000)["current"] == "0"


def test_a_withdrawn_profile_is_not_current(daemon):
    assert ask(daemon.start(), f"rm '{daemon.run_dir}/profile'")["current"] == "0"


def test_a_frozen_daemon_costs_only_the_deadline(daemon):
    daemon.start().process.send_signal(signal.SIGSTOP)
    try:
        assert ask(daemon)["value"] == "3"
        (daemon.run_dir / "profile").unlink()
        assert ask(daemon)["error"] == str(TIMEOUT)
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_a_file_from_another_boot_is_ignored_unless_pinned(daemon):
    saved = ROOT / "tests/fixtures/format-1.profile"
    daemon.run_dir.mkdir()
    shutil.copy(saved, daemon.run_dir / "profile")
    assert ask(daemon)["error"] == str(NOT_READY)
    assert ask(daemon, PROBED_PROFILE=saved)["value"] == "3"


def test_a_bad_pin_is_an_error_even_beside_a_daemon(daemon):
    daemon.start()
    pin = daemon.directory / "pin"
    assert ask(daemon, PROBED_PROFILE=pin)["error"] == str(SYSTEM)
    pin.write_bytes((daemon.run_dir / "profile").read_bytes()[:-1])
    assert ask(daemon, PROBED_PROFILE=pin)["error"] == str(DAMAGED)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_only_the_public_functions_are_visible():
    need("nm", "readelf")
    expected = (ROOT / "client/libprobed/symbols.txt").read_text().split()
    for flag, name in (("-D", "libprobed.so"), ("-g", "libprobed.a")):
        listing = output("nm", flag, "--defined-only", BUILD / "client" / name)
        symbols = [line.split()[2] for line in listing.splitlines() if len(line.split()) == 3]
        assert sorted(name for name in symbols if not name.startswith("_")) == expected
    assert "[libprobed.so.1]" in output("readelf", "-d", BUILD / "client/libprobed.so")
