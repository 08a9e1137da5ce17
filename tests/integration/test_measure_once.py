"""probed_open_or_measure(), and `probed --once --save`, which it runs."""

import fcntl
import json
import os
import shutil
import signal
import subprocess

import pytest
from cores import MODEL
from harness import BUILD, FIGURES, MUL, PATIENCE_S, PROBECTL, PROBED, ROOT
from harness import eventually, linux_only, output, run
from tables import IMUL, form, table

CLIENT = BUILD / "tests/client-shared"
NO_DAEMON, UNAVAILABLE = "9", "4"
HOUR_S, DAY_S = 3600, 86400
ALL_GROUPS = "cpu,memory,matrix,instructions"


@pytest.fixture
def env(daemon):
    """No daemon runs, and `probed` is the real one with a scripted worker."""
    program = daemon.directory / "bin/probed"
    options = f"--worker {daemon.worker} --sysfs {daemon.sysfs} --procfs {daemon.procfs}"
    options += " --settle 0"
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


def age(daemon, seconds):
    for path in (daemon.directory / "cache/probed/measured").iterdir():
        os.utime(path, (path.stat().st_mtime - seconds,) * 2)


def script(daemon, mul, **groups):
    """The profile and the table give a multiplication the same latency."""
    usual = {"cpu": {"done": {**FIGURES, MUL: mul}}}
    usual["instructions"] = {"forms": table({IMUL: form(1, mul)})}
    daemon.script(**{**usual, **groups})


def measure(env):
    return ask(env, OR_MEASURE="1")["value"]


def imul(env):
    return output(BUILD / "tests/table-client", IMUL, env=env).splitlines()[1]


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


def zero_the_end(path):
    content = path.read_bytes()
    path.write_bytes(content[:-256] + bytes(256))


@pytest.mark.parametrize("damage", [os.unlink, zero_the_end])
def test_a_lost_table_is_measured_again(daemon, env, damage):
    ask(env, OR_MEASURE="1")
    damage(cached(daemon).with_suffix(".instructions"))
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


def test_a_failure_is_remembered_until_the_next_try(daemon, env):
    daemon.script(cpu={"exit": 3})
    first = ask(env, OR_MEASURE="1")["message"]
    age(daemon, 2 * 60)
    assert measure(env) == "-1" and measurements(daemon) == 2
    script(daemon, 5)
    assert ask(env, OR_MEASURE="1")["message"].startswith(f"{first}; the next try")
    age(daemon, HOUR_S)
    assert measure(env) == "5"


def test_a_daemon_that_was_stopped_early_is_not_the_last_word(daemon, env):
    daemon.script(cpu={"early": FIGURES, "hold": True}, instructions={"hold": True})
    daemon.start(wait=False, probes=ALL_GROUPS)
    eventually((daemon.run_dir / "profile").exists)
    daemon.stop()
    script(daemon, 5)
    before = ask(env, f"OR_MEASURE=1 {CLIENT} {MUL} >/dev/null")
    assert (before["value"], before["current"]) == ("3", "0")
    after = ask(env)
    assert (after["value"], after["current"]) == ("5", "1") and imul(env).startswith("5 ")
    assert measure(env) == "5" and measurements(daemon) == 2


@pytest.mark.parametrize(
    "probes, settled, value",
    [(ALL_GROUPS, True, "3"), (ALL_GROUPS, False, "5"), ("cpu,instructions", True, "5")],
)
def test_a_stopped_daemons_files_serve_only_if_whole(daemon, env, probes, settled, value):
    script(daemon, 3, instructions={"forms": table(settled=settled)})
    daemon.start(probes=probes)
    eventually((daemon.run_dir / "instructions").exists)
    assert measure(env) == "3"
    daemon.stop()
    script(daemon, 5)
    assert measure(env) == value and imul(env).split()[0] == value


@pytest.mark.parametrize(
    "fault",
    [
        {"cpu": {"done": {**FIGURES, MUL: {"value": 3, "noisy": True}}}},
        {"instructions": {"forms": table(settled=False)}},
        {"instructions": {"forms": table(model={"measured_at": 1e9, "values": MODEL})}},
        {"instructions": {"exit": 3}},
        {"matrix": {"exit": 3}},
    ],
    ids=["noisy", "unsettled table", "earlier model", "no table", "no matrix"],
)
def test_a_faulty_result_is_served_and_renewed_ever_less_often(daemon, env, fault):
    script(daemon, 3, **fault)
    for elapsed_s, count in [(0, 1), (HOUR_S / 2, 1), (HOUR_S, 2), (3 * HOUR_S, 2)]:
        if elapsed_s:
            age(daemon, elapsed_s)
        assert measure(env) == "3" and measurements(daemon) == count
    script(daemon, 5)
    age(daemon, 2 * HOUR_S)
    assert measure(env) == "5" and imul(env).startswith("5 ")
    age(daemon, 29 * DAY_S)
    assert measure(env) == "5" and measurements(daemon) == 3


def test_a_table_of_the_first_format_is_renewed(daemon, env):
    measure(env)
    old = ROOT / "tests/fixtures/table-format-1.instructions"
    shutil.copy(old, cached(daemon).with_suffix(".instructions"))
    script(daemon, 5)
    assert measure(env) == "5" and imul(env).startswith("5 ")


@pytest.mark.parametrize("group", ["cpu", "instructions"])
def test_an_old_result_is_renewed_but_never_by_a_worse_one(daemon, env, group):
    measure(env)
    age(daemon, 31 * DAY_S)
    script(daemon, 5, **{group: {"exit": 3}})
    assert measure(env) == measure(env) == "3" and measurements(daemon) == 2
    assert imul(env).startswith("3 ")
    script(daemon, 5)
    age(daemon, 2 * HOUR_S)
    assert ask(env, f"OR_MEASURE=1 {CLIENT} {MUL} >/dev/null")["current"] == "0"
    assert ask(env)["value"] == "5"


def test_nobody_waits_for_anothers_renewal(daemon, env):
    measure(env)
    age(daemon, 31 * DAY_S)
    with open(cached(daemon).with_suffix(".lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert measure(env) == "3" and measurements(daemon) == 1


def test_a_table_that_cannot_be_measured_gives_its_reason(daemon, env):
    script(daemon, 3, instructions={"signal": "SIGKILL"})
    assert measure(env) == "3" and "(failed): the worker died" in imul(env)
    shown = daemon.ctl("instructions", IMUL, "--profile", cached(daemon))
    assert "the worker died" in shown.stdout + shown.stderr


@linux_only("sets an affinity mask")
def test_a_result_from_fewer_cpus_is_not_served(daemon, env):
    cpus = os.sched_getaffinity(0)
    if len(cpus) == 1:
        pytest.skip("there is only one CPU")
    measure(env)
    confined = {"env": env, "preexec_fn": lambda: os.sched_setaffinity(0, {min(cpus)})}
    output(*daemon.command("--once", "--save", cached(daemon), probes=ALL_GROUPS), **confined)
    assert "value 3\n" in output(CLIENT, MUL, **confined)
    assert ask(env)["error"] == NO_DAEMON and imul(env).startswith("-2 ")
    assert "--profile" not in daemon.ctl("status").stderr
    script(daemon, 5)
    assert measure(env) == "5"


@linux_only("has cpusets")
@pytest.mark.parametrize("name", ["cpuset.cpus.effective", "cpuset/cpuset.effective_cpus"])
def test_each_cpuset_has_its_own_result(daemon, env, name):
    if not shutil.which("unshare") or run("unshare", "-m", "true").returncode:
        pytest.skip("only root can make a mount namespace")

    def measure_in(cpus):
        daemon.put(f"cgroup/{name}", cpus)
        words = f"mount --bind {daemon.directory}/cgroup /sys/fs/cgroup && {CLIENT} {MUL}"
        return output("unshare", "-m", "sh", "-c", words, env={**env, "OR_MEASURE": "1"})

    assert "value 3\n" in measure_in("4000")
    script(daemon, 5)
    assert "value 5\n" in measure_in("4001") and measure(env) == "5"
    assert "value 3\n" in measure_in("4000") and measurements(daemon) == 3


def test_a_pinned_profile_is_never_replaced_by_a_measurement(daemon, env):
    assert ask(env, OR_MEASURE="1", PROBED_PROFILE="/nonexistent")["value"] == "-1"
    assert measurements(daemon) == 0


def test_save_needs_once(daemon):
    result = run(*daemon.command("--save", daemon.directory / "saved"), env=daemon.env)
    assert result.returncode == 2 and "--once" in result.stderr
