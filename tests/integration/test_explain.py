"""`probectl explain` on real processes. tests/unit/explain.c checks how it finds a cause."""

import json
import os
import platform
import shutil
import signal
import subprocess

import pytest
from cores import AARCH64, X86, core, needs_generator, pin
from harness import BUILD, PATIENCE_S, PROBECTL, linux_only, run

pytestmark = [needs_generator, linux_only("samples with perf_event_open")]

PROGRAM = BUILD / "tests/hot-program"


@pytest.fixture(scope="module")
def explain(tmp_path_factory):
    arch = platform.machine()
    table = core(arch, X86 if arch == "x86_64" else AARCH64)
    command = [PROBECTL, "explain", "--profile", pin(tmp_path_factory.mktemp("t") / "table", table)]
    if "perf_event_paranoid" in run(*command, "true").stderr:
        pytest.skip("this system forbids sampling")
    return command


def hottest(text):
    return json.loads(text.splitlines()[0])


@pytest.mark.parametrize(
    "command", [[PROGRAM, "thread"], [PROGRAM, "child"], ["sh", "-c", f"{PROGRAM} plain; true"]]
)
def test_a_librarys_loop_is_found_in_any_thread_or_child(explain, command):
    result = run(*explain, "--json", "--", *command)
    loop = hottest(result.stdout)
    assert (result.returncode, loop["function"]) == (0, "spin")
    assert loop["source"].endswith("hot_library.c:8") and loop["file"].endswith("libhot.so")
    assert 0 < loop["share"] <= 1 and loop["cycles"] > 0 and loop["bound"] == "dependency"
    assert loop["cause"] in ("core", "unknown") and loop["evidence"].endswith(".")


def test_the_commands_output_goes_to_standard_error_only_with_json(explain):
    assert "worked\n" in run(*explain, "--json", "--", PROGRAM, "plain").stderr
    text = run(*explain, "--", PROGRAM, "plain").stdout
    assert text.startswith("worked\n") and "spin (hot_library.c:8)" in text


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143), (["/none"], 127), (["/"], 126)],
)
def test_the_exit_status_is_the_commands(explain, command, status):
    assert run(*explain, "--", *command).returncode == status


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_command_still_gets_its_report(explain, send, number):
    command = [*explain, "--json", "--", PROGRAM, "endless"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        assert process.stderr.readline() == "worked\n"
        send(process.pid, number)
        try:
            report, _ = process.communicate(timeout=PATIENCE_S)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert (process.returncode, hottest(report)["function"]) == (128 + number, "spin")


def test_a_binary_may_be_cut_short_after_it_ran(explain, tmp_path):
    library = shutil.copy(PROGRAM.with_name("libhot.so"), tmp_path)
    script = 'LD_PRELOAD="$1" "$0" plain; : > "$1"; exit 7'
    assert run(*explain, "--", "sh", "-c", script, PROGRAM, library).returncode == 7


def test_a_filter_that_forbids_sampling_is_named_and_nothing_runs(explain, tmp_path):
    result = run(BUILD / "tests/forbid-sampling", *explain, "--", "touch", tmp_path / "ran")
    assert result.returncode == 1 and "seccomp" in result.stderr
    assert not (tmp_path / "ran").exists()
