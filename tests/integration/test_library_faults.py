"""libprobed beside damaged files, broken daemons, failing allocations and other users."""

import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import msgpack
import pytest
from harness import BUILD, FIGURES, MUL, PATIENCE_S, need, output, run

OK, NO_DAEMON, TIMEOUT, DAMAGED, TOO_NEW, NO_MEMORY = 0, 9, 10, 11, 12, 14
PATIENT_MS, SHORT_MS = 1000 * PATIENCE_S, 30
NOBODY, SERVICE = 65534, 65533
CALLS = pytest.mark.parametrize("call", ["open", "watch"])


def program(name):
    path = BUILD / "tests" / name
    if not path.exists():
        pytest.skip(f"{name} is not built for this system or with these sanitizers")
    return path


def attempts(daemon, call, *scenario, timeout_ms=PATIENT_MS, **variables):
    """The error code of each attempt. The program itself checks that none leaks."""
    env = {**daemon.env, **variables}
    codes = output(program("faults"), call, timeout_ms, *scenario, env=env)
    return [int(code) for code in codes.split()]


@contextmanager
def impostor(daemon, *behaviours):
    """Stands at the daemon's socket, and gives each connection to the next function."""

    def serve():
        for behave in behaviours:
            with suppress(OSError), listener.accept()[0] as connection:
                behave(connection)

    daemon.run_dir.mkdir(exist_ok=True)
    daemon.socket_path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE_S)
        listener.bind(str(daemon.socket_path))
        listener.listen()
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield
        thread.join()


def says(reply):
    return lambda connection: (connection.recv(100), connection.sendall(reply))


def says_for_ever(start, again):
    def behave(connection):
        says(start)(connection)
        while True:
            connection.sendall(again)

    return behave


def real_reply(daemon, call):
    result = daemon.start().call({"open": "profile", "watch": "subscribe"}[call])
    daemon.stop()
    (daemon.run_dir / "profile").unlink()
    return msgpack.packb([1, 1, None, result])


@pytest.mark.parametrize("pinned", [True, False])
def test_a_file_with_any_byte_changed_or_cut_anywhere_is_refused(daemon, pinned):
    daemon.start().stop()
    path = daemon.run_dir / "profile"
    size = path.stat().st_size
    codes = attempts(daemon, "open", "damage", path, PROBED_PROFILE=str(path) if pinned else "")
    assert set(codes[:size]) == {DAMAGED, TOO_NEW}
    assert codes[size:] == [DAMAGED] * size


def test_the_socket_stands_in_for_a_damaged_file(daemon):
    (daemon.start().run_dir / "profile").write_bytes(b"PROBED")
    assert attempts(daemon, "open", "repeat") == [OK]


def test_a_pipe_in_the_files_place_does_not_block(daemon):
    daemon.run_dir.mkdir()
    os.mkfifo(daemon.run_dir / "profile")
    assert attempts(daemon, "open", "repeat") == [DAMAGED]


@CALLS
def test_a_daemon_that_dies_at_any_byte_of_its_reply(daemon, call):
    reply = real_reply(daemon, call)
    with impostor(daemon, *(says(reply[:size]) for size in range(len(reply))), says(reply)):
        codes = attempts(daemon, call, "repeat", len(reply) + 1)
    assert codes[:-1] == [NO_DAEMON] * len(reply)
    assert codes[-1] in ([OK] if call == "open" else [OK, NO_DAEMON])


def test_a_damaged_reply(daemon):
    reply = real_reply(daemon, "open")
    damaged = [
        b"\xc1",
        b"\xdd\xff\xff\xff\xff",
        b"\x91" * 100,
        msgpack.packb([1, 1, None, "profile"]),
        reply.replace(b"cycles", b"cyclez"),
    ]
    with impostor(daemon, *map(says, damaged)):
        assert attempts(daemon, "open", "repeat", len(damaged)) == [DAMAGED] * len(damaged)


@CALLS
def test_a_daemon_that_has_hung_up_raises_no_sigpipe(daemon, call):
    with impostor(daemon, lambda connection: None):
        assert attempts(daemon, call, "send-late") == [NO_DAEMON]


@CALLS
def test_a_daemon_that_dribbles_for_ever(daemon, call):
    # A byte is always ready. Past the end of this 16 MiB string comes a different error.
    with impostor(daemon, says_for_ever(b"\x92\xdb\x00\xff\xff\x00", b"\xc1" * 4096)):
        assert attempts(daemon, call, "receive-slowly", timeout_ms=SHORT_MS) == [TIMEOUT]


@CALLS
def test_a_daemon_that_says_everything_but_the_answer(daemon, call):
    with impostor(daemon, says_for_ever(b"", msgpack.packb([2, "news", []]) * 1000)):
        assert attempts(daemon, call, "repeat", timeout_ms=SHORT_MS) == [TIMEOUT]


def test_reading_a_watch_ends_although_the_daemon_never_does(daemon):
    with impostor(daemon, says_for_ever(real_reply(daemon, "watch"), b"\xc0" * 4096)):
        assert attempts(daemon, "watch", "receive-slowly") == [OK]


@CALLS
def test_a_frozen_daemon(daemon, call):
    (daemon.start().run_dir / "profile").unlink()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(daemon.process.pid, os.WUNTRACED)
        assert attempts(daemon, call, "repeat", timeout_ms=SHORT_MS) == [TIMEOUT]

        # A connection keeps its place in the backlog even once it is closed.
        with pytest.raises(BlockingIOError):
            while True:
                with socket.socket(socket.AF_UNIX) as filler:
                    filler.setblocking(False)
                    filler.connect(str(daemon.socket_path))
        assert attempts(daemon, call, "repeat", timeout_ms=SHORT_MS) == [TIMEOUT]
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("source", ["pin", "file", "socket", "watch"])
def test_each_allocation_may_fail(daemon, source):
    many = {f"cpu.op{number}.i64.latency": 1 for number in range(40)}
    daemon.script(cpu={"done": {**FIGURES, **many}})
    path = daemon.start().run_dir / "profile"
    if source == "socket":
        path.unlink()
    elif source == "file":
        daemon.stop()
    call, pin = "watch" if source == "watch" else "open", str(path) if source == "pin" else ""
    for scenario in ("fail-each", "fail-from-each"):
        *failed, last = attempts(daemon, call, scenario, PROBED_PROFILE=pin)
        assert (set(failed), last) == ({NO_MEMORY}, OK)


@pytest.mark.parametrize("name, words", [("racer-tsan", []), ("racer", ["fork"])])
def test_readers_race_publications(daemon, name, words):
    racer_path = program(name)
    need("setarch")
    # ThreadSanitizer's memory map does not allow for the randomness of newer kernels.
    fixed = ["setarch", "-R"] if run("setarch", "-R", "true").returncode == 0 else []
    last = daemon.start().call("status")["generation"] + 4
    socket_only = daemon.directory / "socket-only"
    socket_only.mkdir()
    (socket_only / "probed.sock").symlink_to(daemon.socket_path)
    with ExitStack() as stack:
        command = [*fixed, racer_path, str(last), daemon.run_dir, socket_only, *words]
        racer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(racer.kill)
        assert racer.stdout.readline() == b"racing\n"
        while daemon.call("status")["generation"] < last:
            daemon.call("measure")
        assert racer.wait(PATIENCE_S) == 0


class Machine:
    """Runs a client whose /run is a directory of the test's, so that it can be left to choose."""

    def __init__(self, daemon):
        self.root = daemon.directory
        self.profile = daemon.run_dir / "profile"
        self.client = shutil.copy(BUILD / "tests/client-static", self.root)
        (self.root / "system").mkdir(0o755)

    def publish(self, directory):
        (self.root / directory).mkdir(0o755, parents=True)
        shutil.copy(self.profile, self.root / directory)

    def ask(self, **variables):
        script = 'mount --bind "$0" /run && exec "$@"'
        env = {"PATH": os.environ["PATH"], **{k: str(self.root / v) for k, v in variables.items()}}
        command = ["unshare", "-m", "sh", "-c", script, self.root / "system", self.client, MUL]
        return dict(line.split(" ", 1) for line in output(*command, env=env).splitlines())


@pytest.fixture
def machine(daemon):
    if not shutil.which("unshare") or os.geteuid() != 0 or run("unshare", "-m", "true").returncode:
        pytest.skip("only root on Linux can have a /run of its own")
    daemon.start().stop()
    umask = os.umask(0o022)
    yield Machine(daemon)
    os.umask(umask)


def test_a_set_uid_program_ignores_the_environment(machine):
    if os.statvfs(machine.root).f_flag & os.ST_NOSUID:
        pytest.skip("set-uid has no effect here")
    machine.publish("user/probed")
    machine.publish("home/.cache/probed")
    variables = {
        "PROBED_PROFILE": "user/probed/profile",
        "PROBED_RUN_DIR": "user/probed",
        "XDG_RUNTIME_DIR": "user",
        "HOME": "home",
    }
    for name, value in variables.items():
        assert machine.ask(**{name: value})["value"] == "3"

    os.chown(machine.client, NOBODY, NOBODY)
    os.chmod(machine.client, 0o4755)
    answer = machine.ask(**variables)
    assert (answer["set-uid"], answer["error"]) == (str(NOBODY), str(NO_DAEMON))
    machine.publish("system/probed")
    assert machine.ask(PROBED_PROFILE="missing")["value"] == "3"


# A command that changes the directories, and the path that is then unsafe.
USER_CASES = [
    ("true", None),
    ("chmod 1777 a/b", None),
    ("mv a/b a/c && ln -s c a/b", None),
    ("chmod o+w a/b/probed", "a/b/probed"),
    ("chmod g+w a/b/probed", "a/b/probed"),
    ("chmod 1777 a/b/probed", "a/b/probed"),
    (f"chown {NOBODY} a/b/probed", "a/b/probed"),
    (f"chmod 1777 a/b && chown -R {NOBODY} a/b/probed", "a/b/probed"),
    ("chmod o+w a", "a"),
    ("chmod g+w a/b", "a/b"),
    (f"chown {NOBODY} a", "a"),
    ("mkdir -m 777 open && mv a/b open && ln -s ../open/b a/b", "open"),
    ("mv a/b c && ln -s ../c a/b && chmod o+w a", "a"),
    (f"mv a/b c && ln -s ../c a/b && chmod 1777 a && chown -h {NOBODY} a/b", "a/b"),
    (f"chown {NOBODY} a/b/probed/profile", "a/b/probed/profile"),
    ("chmod o+w a/b/probed/profile", "a/b/probed/profile"),
    ("mv a/b/probed/profile c && ln -s ../../../c a/b/probed/profile", "a/b/probed/profile"),
    ("ln -s elsewhere a/b/probed/probed.sock", "a/b/probed/probed.sock"),
]
SYSTEM_CASES = [
    (f"chown -R {SERVICE} probed", None),
    (f"chown {SERVICE} probed && chown {NOBODY} probed/profile", "/run/probed/profile"),
    (f"chown -R {SERVICE}:{SERVICE} probed && chmod g+w probed", "/run/probed"),
    (f"chown -R {SERVICE} .", "/run"),
    (f"chown -R {NOBODY} probed && chmod 1777 .", "/run"),
]


def assert_trust(answer, unsafe, case):
    assert answer["value"] == ("-1" if unsafe else "3"), case
    assert not unsafe or f"could have written to {unsafe};" in answer["message"], case


def test_the_users_directory_is_chosen_only_if_no_other_could_have_written_it(machine):
    for number, (change, unsafe) in enumerate(USER_CASES):
        machine.publish(f"{number}/a/b/probed")
        top = machine.root / str(number)
        output("sh", "-c", change, cwd=top)
        assert_trust(machine.ask(XDG_RUNTIME_DIR=top / "a/b"), unsafe and top / unsafe, change)
    assert machine.ask(PROBED_RUN_DIR="3/a/b/probed")["value"] == "3"


def test_the_systems_directory_may_belong_to_the_service_and_nobody_else(machine):
    for change, unsafe in SYSTEM_CASES:
        shutil.rmtree(machine.root / "system")
        machine.publish("system/probed")
        output("sh", "-c", change, cwd=machine.root / "system")
        assert_trust(machine.ask(), unsafe, change)
