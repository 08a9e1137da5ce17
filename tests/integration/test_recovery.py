"""A daemon whose files are deleted under it, or cannot be written for a time."""

import fcntl
import os
import resource
import shutil
import signal

import pytest
from harness import FIGURES, MUL, PATIENCE_S, PROBECTL, eventually, linux_only, need, output, run
from tables import serve


def is_locked(path):
    if not path.exists():
        return False
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def published(daemon):
    return [(daemon.run_dir / name).exists() for name in ("profile", "instructions")]


@pytest.mark.parametrize("victim", ["run/probed.sock", "run"])
def test_a_deleted_socket_or_run_directory_is_made_again(daemon, victim):
    connected, path = serve(daemon).connect(), daemon.directory / victim
    (shutil.rmtree if path.is_dir() else os.unlink)(path)
    assert eventually(daemon.try_connect).call("get", MUL) == connected.call("get", MUL)
    eventually(lambda: all(published(daemon)))
    assert "another probed" in run(*daemon.command(), env=daemon.env).stderr


def test_a_deleted_state_directory_is_made_again_with_the_figures(daemon):
    shutil.rmtree(serve(daemon).state_dir)
    eventually(lambda: "took the lock" in daemon.log())
    assert is_locked(daemon.state_dir / "probed.db.lock") and daemon.call("measure")["stored"]
    daemon.stop()
    calls = daemon.worker_calls()
    assert serve(daemon).value(MUL) == 3 and daemon.worker_calls() == calls


def test_a_daemon_whose_place_is_taken_exits_and_leaves_it_alone(daemon):
    first = daemon.start().process
    first.send_signal(signal.SIGSTOP)
    try:
        for directory in daemon.run_dir, daemon.state_dir:
            shutil.rmtree(directory)
        daemon.start()
    finally:
        first.send_signal(signal.SIGCONT)
    assert first.wait(PATIENCE_S) == 1 and "another probed" in daemon.log()
    assert daemon.value(MUL) == 3


def check_catches_up(daemon, undo):
    generation = daemon.call("status")["generation"]
    daemon.call("measure")
    assert "serving by socket only" in daemon.log()
    undo()
    eventually(lambda: "is published again" in daemon.log())
    text = output(PROBECTL, "export", "json", "--profile", daemon.run_dir / "profile")
    assert f'"generation": {generation + 1},' in text


@linux_only("uses prlimit")
def test_the_published_file_returns_after_a_full_disk(daemon):
    pid, unlimited = daemon.start().process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    size = (daemon.run_dir / "profile").stat().st_size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size - 1, unlimited[1]))
    check_catches_up(daemon, lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited))


def test_the_published_file_catches_up_after_a_read_only_spell(daemon):
    bound = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    need(*bound[:1])
    daemon.start(wrapper=bound).run_dir.chmod(0o555)
    check_catches_up(daemon, lambda: daemon.run_dir.chmod(0o755))


def test_a_restart_after_a_failure_is_a_retry(daemon):
    daemon.script(cpu={"done": FIGURES}, memory={"exit": 1})
    daemon.start(probes="cpu,memory").stop()
    daemon.script(cpu={"done": FIGURES})
    daemon.start(probes="cpu,memory")
    eventually(lambda: daemon.triggers() == ["boot", "retry"])
    assert daemon.worker_calls()[-1][:2] == ["memory", "full"]
