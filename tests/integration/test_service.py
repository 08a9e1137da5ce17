"""Installation, the systemd units, and the daemon's side of systemd's protocols."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MUL, PATIENCE_S, ROOT, eventually, need, output, run
from installation import introspect

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")

EXPOSURE_MAX_TENTHS = 20


@pytest.fixture
def units(installed, tmp_path):
    """Copies that name the staged program, since systemd-analyze checks that it exists."""
    need("systemd-analyze")
    for unit in installed.directory("systemd_unit_dir").iterdir():
        text = unit.read_text().replace('ExecStart="', f'ExecStart="{installed.root}')
        (tmp_path / unit.name).write_text(text)
    return tmp_path / "probed.service", tmp_path / "probed.socket"


@pytest.mark.plain_only
@pytest.mark.parametrize("prefix", ["/usr", "/usr/local", "/opt/probed"])
def test_everything_goes_under_the_prefix(tmp_path, prefix):
    need("meson")
    output("meson", "setup", tmp_path, ROOT, f"--prefix={prefix}", "-Dtests=disabled")
    paths = set(introspect("installed", tmp_path).values())
    # Meson lists symbolic links by their bare names.
    assert all(path.startswith(f"{prefix}/") for path in paths if "/" in path)
    assert paths >= {
        f"{prefix}/bin/probed-enable",
        f"{prefix}/lib/systemd/system/probed.service",
        f"{prefix}/lib/systemd/system/probed.socket",
        f"{prefix}/lib/sysusers.d/probed.conf",
    }
    assert f'ExecStart="{prefix}/bin/probed"' in (tmp_path / "systemd/probed.service").read_text()


def test_the_units_are_valid(units):
    result = run("systemd-analyze", "verify", "--recursive-errors=no", *units)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_exposure_is_low(units):
    threshold = f"--threshold={EXPOSURE_MAX_TENTHS}"
    output("systemd-analyze", "security", "--offline=true", threshold, units[0])


def test_the_sandbox_leaves_open_what_the_probes_need(units):
    report = output("systemd-analyze", "security", "--offline=true", "--json=short", units[0])
    closed = {row["name"] for row in json.loads(report) if row["set"]}
    assert "NoNewPrivileges=" in closed
    assert not closed & {
        "DeviceAllow=",
        "MemoryDenyWriteExecute=",
        "PrivateDevices=",
        "PrivateUsers=",
        "ProcSubset=",
        "ProtectClock=",
        "SystemCallFilter=~@resources",
    }


def test_sysusers_accepts_the_user(installed, tmp_path):
    need("systemd-sysusers")
    (tmp_path / "etc").mkdir()
    conf = installed.directory("sysusers_dir") / "probed.conf"
    result = run("systemd-sysusers", "--dry-run", f"--root={tmp_path}", conf)
    assert result.returncode == 0, result.stderr
    assert "Creating user 'probed'" in result.stderr


def activate(daemon, **options):
    need("systemd-socket-activate")
    daemon.run_dir.mkdir()
    # It passes on only the variables that it is told to.
    passed = [f"--setenv={name}" for name in daemon.env]
    wrapper = ["systemd-socket-activate", f"--listen={daemon.socket_path}", "--fdname=rpc", *passed]
    return daemon.start(wrapper=wrapper, **options)


def test_a_passed_socket_is_served_and_outlives_the_daemon(daemon):
    assert activate(daemon).value(MUL) == 3
    daemon.stop()
    assert daemon.socket_path.is_socket()


def test_a_socket_passed_to_another_process_is_ignored(daemon):
    daemon.env.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="1")
    assert daemon.start(wrapper=["sh", "-c", 'exec "$@" 3</dev/null', "sh"]).value(MUL) == 3
    daemon.stop()
    assert not daemon.socket_path.exists()


class Manager:
    """Receives what the daemon tells systemd."""

    def __init__(self, listener):
        self.socket = listener
        self.lines = []

    def expect(self, start):
        """The next line that starts so."""
        while True:
            while self.lines:
                if (line := self.lines.pop(0)).startswith(start):
                    return line
            self.lines = self.socket.recv(4096).decode().splitlines()


@pytest.fixture
def manager(daemon, request):
    abstract = getattr(request, "param", "path") == "abstract"
    path = str(daemon.directory / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.settimeout(PATIENCE_S)
        listener.bind("\0" + path if abstract else path)
        daemon.env["NOTIFY_SOCKET"] = "@" + path if abstract else path
        yield Manager(listener)


def test_the_worker_inherits_nothing_from_the_manager(daemon, manager):
    daemon.env["WATCHDOG_USEC"] = "60000000"
    daemon.script(cpu={"hold": True})
    activate(daemon, wait=False)
    worker = Path("/proc", eventually(daemon.worker_calls)[0][2])

    variables = (worker / "environ").read_bytes().split(b"\0")
    assert not [name for name in variables if name.startswith((b"LISTEN", b"NOTIFY", b"WATCHDOG"))]
    listening = os.readlink(f"/proc/{daemon.process.pid}/fd/3")
    assert listening.startswith("socket:")
    assert listening not in [os.path.basename(fd.resolve()) for fd in (worker / "fd").iterdir()]


@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_it_is_ready_before_it_has_measured(daemon, manager):
    daemon.script(cpu={"hold": True})
    daemon.start(wait=False)
    manager.expect("READY=1")
    assert daemon.call("status")["measuring"]


def test_the_status_follows_the_run_and_the_stop_is_announced(daemon, manager):
    daemon.script(cpu={"hold": True, "done": {MUL: 3}})
    daemon.start(wait=False)
    while "measuring" not in manager.expect("STATUS=").lower():
        pass
    daemon.release()
    while "measuring" in manager.expect("STATUS=").lower():
        pass
    daemon.stop()
    manager.expect("STOPPING=1")


def test_the_watchdog_is_fed_while_a_worker_hangs(daemon, manager):
    daemon.env["WATCHDOG_USEC"] = "100000"
    daemon.script(cpu={"hold": True})
    daemon.start("--deadline", "3600", wait=False)
    for _ in range(3):
        manager.expect("WATCHDOG=1")


def name_the_journal(daemon, path):
    path.touch()
    daemon.env["JOURNAL_STREAM"] = f"{path.stat().st_dev}:{path.stat().st_ino}"


def test_the_journal_gets_priorities(daemon):
    name_the_journal(daemon, daemon.directory / "log")
    daemon.script(cpu={"exit": 1})
    daemon.start()
    with open(daemon.directory / "log", "a") as log:
        subprocess.run(daemon.command("--wrong"), env=daemon.env, stderr=log, timeout=PATIENCE_S)
    daemon.stop()
    lines = daemon.log().splitlines()
    for start in ["<6>listening", "<4>run 1 ", "<3>unknown option"]:
        assert any(line.startswith(start) for line in lines), lines


def test_a_redirected_log_gets_none(daemon):
    name_the_journal(daemon, daemon.directory / "elsewhere")
    daemon.start().stop()
    assert all(line.startswith("probed: ") for line in daemon.log().splitlines())
