"""libprobed, through a C program that uses only its public header."""

import re
import shutil
import signal
import sys

import pytest
from harness import BUILD, FIGURES, MUL, PROBECTL, ROOT, need, output

NO_DAEMON, TIMEOUT, DAMAGED, SYSTEM, NOT_READY = 9, 10, 11, 13, 5
CONTRACT = BUILD / "tests/contract"
MEASURE = f"'{PROBECTL}' measure >/dev/null"
INSTRUMENTATION = r"_+(asan|odr_asan|start_asan|stop_asan|gcov)"

reads_elf = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")


def ask(daemon, *then, program="shared", **variables):
    env = {**daemon.env, **{name: str(value) for name, value in variables.items()}}
    lines = output(BUILD / "tests" / f"client-{program}", MUL, *then, env=env).splitlines()
    return dict(line.split(" ", 1) for line in lines)


@pytest.mark.parametrize("program", ["shared", "static"])
@pytest.mark.parametrize("source", ["file", "socket"])
def test_it_agrees_with_the_daemon(daemon, program, source):
    profile = daemon.start().call("profile")
    partial = output(PROBECTL, "fingerprint", MUL, env=daemon.env).strip()
    if source == "file":
        daemon.stop()
    else:
        (daemon.run_dir / "profile").unlink()
    assert ask(daemon, program=program, TIMEOUT_MS=60000) == {
        "partial": partial,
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
    assert ask(daemon, MEASURE, TIMEOUT_MS=60000)["current"] == "0"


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


def test_structs_of_earlier_and_later_releases_work(daemon):
    daemon.script(cpu={"done": {**FIGURES, "cpu.simd.f32.peak": 80}})
    output(CONTRACT, "sizes", env=daemon.start().env)


def test_a_forked_child_takes_nothing_from_its_parent(daemon):
    output(CONTRACT, "fork", MEASURE, env=daemon.start().env)


def test_the_callers_errno_neither_matters_nor_changes(daemon):
    output(CONTRACT, "errno", daemon.run_dir / "profile", env=daemon.start().env)


def symbols(name, *flags):
    need("nm")
    listing = output("nm", "--format=just-symbols", *flags, BUILD / "client" / name)
    names = {line.split("@")[0] for line in listing.split()}
    return {name for name in names if not re.match(INSTRUMENTATION, name)}


@reads_elf
@pytest.mark.parametrize("name", ["probed", "probed-code"])
def test_only_the_public_functions_are_visible(name):
    listed = set((ROOT / f"client/lib{name}/symbols.txt").read_text().split())
    header = (ROOT / f"include/{name.replace('-', '_')}.h").read_text()
    assert set(re.findall(r"^PROBED_API .*?(\w+)\(", header, re.MULTILINE)) == listed
    assert symbols(f"lib{name}.so", "-D", "--defined-only") == listed
    assert symbols(f"lib{name}.a", "-g", "--defined-only") == listed
    assert symbols(f"lib{name}-unsealed.a", "-g", "--defined-only") > listed | {"copy_versioned"}
    assert f"[lib{name}.so.1]" in output("readelf", "-d", BUILD / f"client/lib{name}.so")


def test_a_program_times_its_own_functions(daemon):
    output(BUILD / "tests/code-client", "time", env=daemon.env)


# These only fill in a set, for the child that measures once. They change nothing in the caller.
SET_BUILDERS = {"sigaddset", "sigemptyset", "sigfillset"}


@reads_elf
def test_the_timer_has_no_means_to_leave_a_thread_handler_or_affinity():
    imported = symbols("libprobed-code.so", "-D", "--undefined-only")
    forbidden = r"pthread_.*|_*sig.*|.*setaffinity.*|fork|clone|setitimer|timer_create"
    assert "nanosleep" in imported
    assert not [name for name in set(imported) - SET_BUILDERS if re.fullmatch(forbidden, name)]


@reads_elf
def test_it_has_no_means_to_lock_signal_print_or_exit():
    imported = symbols("libprobed.so", "-D", "--undefined-only")
    forbidden = r"pthread_.*|sig.*|fork|_?exit|abort|std(out|err)|(__)?v?[fd]?printf(_chk)?|puts"
    assert "recv" in imported or "__recv_chk" in imported
    assert not [name for name in set(imported) - SET_BUILDERS if re.fullmatch(forbidden, name)]
