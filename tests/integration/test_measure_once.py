"""probed_open_or_measure(), and `probed --once --save`, which it runs."""

import json
import os
import signal
import subprocess

import pytest
from harness import BUILD, FIGURES, MUL, PATIENCE_S, PROBECTL, PROBED, linux_only, output, run
from tables import IMUL, table

CLIENT = BUILD / "tests/client-shared"
NO_DAEMON, UNAVAILABLE = "9", "4"


@pytest.fixture
def env(daemon):
    """No daemon runs, and `probed` is the real one with a scripted worker."""
    program = daemon.directory / "bin/probed"
    options = f"--worker {daemon.worker} --sysfs {daemon.sysfs} --procfs {daemon.procfs}"
    daemon.put("bin/probed", f'#!/bin/sh\nexec "{PROBED}" {options} "$@"\n')
    program.chmod(0o755)
    daemon.script(cpu={"done": FIGURES}, instructions={"forms": table()})
    return {**daemon.env, "PATH": f"{program.parent}:{daemon.env['PATH']}"}


def ask(env, *then, **variables):
    lines = output(CLIENT, MUL, *then, env={**env, **variables}).splitlines()
    return dict(line.split(" ", 1) for line in lines)


def measurements(daemon):
    return sum(call[0] == "cpu" for call in daemon.worker_calls())


def cached(daemon):
    (path,) = (daemon.directory / "cache/probed/measured").glob("[0-9a-f]" * 16)
    return path


def test_only_the_explicit_call_measures_and_only_once(daemon, env):
    assert ask(env)["error"] == NO_DAEMON and measurements(daemon) == 0
    first = ask(env, OR_MEASURE="1")
    assert (first["value"], first["current"]) == ("3", "1")
    assert ask(env, OR_MEASURE="1") == ask(env) == first and measurements(daemon) == 1
    assert "3" in output(BUILD / "tests/table-client", IMUL, env=env).split()
    assert "intact" in output(PROBECTL, "verify", cached(daemon))


def test_processes_that_start_together_share_one_measurement(daemon, env):
    choices = {"env": {**env, "OR_MEASURE": "1"}, "stdout": subprocess.PIPE}
    clients = [subprocess.Popen([CLIENT, MUL], **choices) for _ in range(4)]
    assert all(b"value 3\n" in client.communicate(timeout=PATIENCE_S)[0] for client in clients)
    assert measurements(daemon) == 1


def test_a_daemon_comes_first(daemon, env):
    ask(env, OR_MEASURE="1")
    daemon.script(cpu={"done": {**FIGURES, MUL: 5}})
    daemon.start()
    assert ask(env, OR_MEASURE="1")["value"] == "5"


def test_a_daemon_with_no_figures_yet_is_not_competed_with(daemon, env):
    daemon.script(cpu={"hold": True})
    daemon.start(wait=False)
    assert ask(env, OR_MEASURE="1", TIMEOUT_MS="60000")["value"] == "-1"
    assert not (daemon.directory / "cache").exists()


def test_a_damaged_result_is_measured_again(daemon, env):
    ask(env, OR_MEASURE="1")
    cached(daemon).write_bytes(b"junk")
    assert ask(env, OR_MEASURE="1")["value"] == "3" and measurements(daemon) == 2


def test_a_lost_table_is_measured_again(daemon, env):
    ask(env, OR_MEASURE="1")
    cached(daemon).with_suffix(".instructions").unlink()
    assert ask(env, OR_MEASURE="1")["value"] == "3" and measurements(daemon) == 2


@linux_only("sets an affinity mask")
def test_the_callers_signal_mask_and_affinity_do_not_matter(daemon, env):
    def confine():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    output(CLIENT, MUL, env={**env, "OR_MEASURE": "1"}, preexec_fn=confine)
    profile = json.loads(output(PROBECTL, "export", "json", "--profile", cached(daemon)))
    assert not profile["machine"]["cpus"].isdecimal() or len(os.sched_getaffinity(0)) == 1
    assert f"--profile {cached(daemon)}" in daemon.ctl("status").stderr


def test_a_failure_is_passed_on_and_not_kept(daemon, env):
    daemon.script(cpu={"exit": 3})
    failed = ask(env, OR_MEASURE="1")
    assert failed["error"] == UNAVAILABLE and "cpu" in failed["message"]
    assert ask(env)["error"] == NO_DAEMON


def test_a_pinned_profile_is_never_replaced_by_a_measurement(daemon, env):
    assert ask(env, OR_MEASURE="1", PROBED_PROFILE="/nonexistent")["value"] == "-1"
    assert measurements(daemon) == 0


def test_save_needs_once(daemon):
    result = run(*daemon.command("--save", daemon.directory / "saved"), env=daemon.env)
    assert result.returncode == 2 and "--once" in result.stderr
