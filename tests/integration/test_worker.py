import json
import os
import signal
import sys

import pytest
from harness import CLOCK, FIGURES, MUL, RpcError, eventually, is_running, output, run


@pytest.mark.parametrize(
    "steps, options, reason",
    [
        ({"signal": "SIGSEGV"}, [], "signal 11"),
        ({"exit": 0}, [], "exited with status 0"),
        ({"garbage": True}, [], "unreadable"),
    ],
)
def test_a_dying_worker_costs_only_its_group(daemon, steps, options, reason):
    daemon.script(cpu={"done": FIGURES}, memory=steps)
    profile = daemon.start(*options, probes="cpu,memory,gpu").call("profile")
    assert profile["unavailable"]["mem"]["code"] == "failed"
    assert reason in profile["unavailable"]["mem"]["message"]
    assert "gpu" not in profile["unavailable"]
    assert profile["values"][MUL]["value"] == 3
    assert daemon.call("history")[-1]["outcome"] == "partial"


def test_a_hung_worker_is_killed_and_the_old_figures_stay(daemon):
    before = daemon.start().call("get", CLOCK)
    daemon.stop()
    daemon.script(cpu={"hold": True})
    result = daemon.start("--deadline", "0.3").call("measure")
    assert result["outcome"] == "failed" and "within 0.3 s" in result["message"]
    assert daemon.call("get", CLOCK) == before
    eventually(lambda: not run("pgrep", "-P", daemon.process.pid).stdout)


def test_a_missing_worker_is_a_reason(daemon):
    daemon.worker.unlink()
    with pytest.raises(RpcError, match="unavailable: .*cannot start .*no such file"):
        daemon.start().value(MUL)


def test_first_figures_are_served_before_the_group_ends(daemon):
    daemon.script(cpu={"early": {MUL: 3}, "hold": True, "done": FIGURES})
    daemon.start(wait=False)
    eventually(lambda: MUL in daemon.keys())
    assert not daemon.call("status")["settled"]
    with pytest.raises(RpcError, match="^not_ready"):
        daemon.value(CLOCK)
    daemon.release()
    daemon.wait()
    assert daemon.call("status")["settled"]


def test_a_rejected_figure_is_recorded_and_not_served(daemon):
    daemon.start()
    daemon.script(cpu={"done": {**FIGURES, MUL: 0.5}})
    daemon.call("measure")
    assert daemon.value(MUL) == 3
    assert daemon.call("profile")["unavailable"][MUL]["code"] == "rejected"
    [(key, value, why)] = daemon.sql(
        "SELECT key, value, rejection FROM cost_history WHERE rejection NOT NULL"
    )
    assert (key, value) == (MUL, 0.5) and "cheaper than add" in why


def test_stopping_ends_the_worker(daemon):
    daemon.script(cpu={"hold": True})
    daemon.start(wait=False)
    [(_, _, pid)] = eventually(daemon.worker_calls)
    daemon.stop()
    eventually(lambda: not is_running(pid))
    assert daemon.sql("SELECT outcome FROM run_history") == [("interrupted",)]


@pytest.mark.skipif(sys.platform != "linux", reason="a stopped process runs no watcher on macOS")
def test_the_real_worker_does_not_outlive_a_killed_daemon(daemon):
    daemon.start(wait=False, fake=False)
    eventually(lambda: MUL in daemon.keys())
    client = daemon.connect()

    def freeze_a_working_one():
        client.send(0, 1, "measure", [])
        if ":" in daemon.call("status")["activity"]:
            for pid in run("pgrep", "-P", daemon.process.pid).stdout.split():
                os.kill(int(pid), signal.SIGSTOP)
                return pid

    pid = eventually(freeze_a_working_one)
    daemon.kill()
    eventually(lambda: not is_running(pid))


def test_once_measures_this_chip_and_touches_no_directory(daemon):
    command = daemon.command("--once", "--settle", "0", fake=False)
    profile = json.loads(output(*command, env=daemon.env))
    assert profile["values"]["cpu.add.i64.ratio"]["value"] == 100
    for key in (MUL, CLOCK, "cpu.tick.frequency", "cpu.shl.i64.latency"):
        assert profile["values"][key]["origin"] == "measured"
    assert not daemon.run_dir.exists() and not daemon.state_dir.exists()


def test_once_prints_what_it_has_when_a_group_fails(daemon):
    daemon.script(cpu={"done": FIGURES}, gpu={"signal": "SIGKILL"})
    result = run(*daemon.command("--once", probes="cpu,gpu"), env=daemon.env)
    assert result.returncode == 1 and "gpu: the worker died" in result.stderr
    assert json.loads(result.stdout)["values"][MUL]["value"] == 3
