"""The socket and the library, in turns with a bare echo server, Redis and cpuinfo."""

import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgpack
from common import BUILD, Daemon, fresh_daemon, verdict

ROUNDS = 9
KEY = "cpu.mul.i64.latency"
FIRST_CPU, LAST_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

Pairs = list[tuple[float, float]]  # ours and the peer's, from each turn


class Server:
    def __init__(self, pid: int, path: str, request: bytes) -> None:
        self.pid, self.path = pid, path
        self.request_file = Path(f"{path}.{len(request)}.request")
        self.request_file.write_bytes(request)
        self.reply = self.ask(request)

    def ask(self, request: bytes) -> bytes:
        with socket.socket(socket.AF_UNIX) as client:
            while client.connect_ex(self.path) != 0:
                time.sleep(0.01)
            client.sendall(request)
            return client.recv(1 << 16)

    def command(self, clients: int, depth: int, seconds: float) -> list[str]:
        words = [self.path, self.request_file, len(self.reply), clients, depth, seconds]
        return [str(word) for word in [BUILD / "bench/load", *words]]

    def load(self, cpu: int, clients: int, depth: int) -> list[float]:
        """Replies a second, and the median and 99th percentile in ns."""
        os.sched_setaffinity(self.pid, {FIRST_CPU})
        command = ["taskset", "-c", str(cpu), *self.command(clients, depth, 0.4)]
        return [float(word) for word in subprocess.check_output(command).split()]


@contextmanager
def running(*command: str) -> Iterator[int]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def resp(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def judge(what: str, pairs: Pairs, unit: str, target: str, bound: float) -> None:
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    ours, theirs = (statistics.median(side) for side in zip(*pairs))
    met = ratio <= bound if target == "at most" else ratio >= bound
    figure = f"{ratio:.2f}x ({ours:.3g} against {theirs:.3g} {unit})"
    verdict(what, figure, f"{target} {bound}x", met)


def during_a_run(daemon: Daemon, probed: Server) -> None:
    load = subprocess.Popen(probed.command(1, 1, 600), stdout=subprocess.PIPE)
    daemon.call("measure")
    load.terminate()
    slowest_ms = float(load.communicate()[0].split()[2]) / 1e6
    verdict("slowest 1% during a full run", f"{slowest_ms:.2f} ms", "5 ms", slowest_ms < 5)


def beside_predictions(daemon: Daemon, probed: Server) -> None:
    """Another client keeps 16 of the largest x86-64 blocks queued."""
    while not daemon.call("status")["instructions"]["settled"]:
        time.sleep(0.5)
    request = msgpack.packb([0, 1, "predict", [bytes.fromhex("488903488b03") * 512]])
    alone_ms = probed.load(LAST_CPU, 1, 1)[2] / 1e6
    with running(*Server(probed.pid, probed.path, request).command(1, 16, 600)):
        slowest_ms = probed.load(LAST_CPU, 1, 1)[2] / 1e6
    figure = f"{slowest_ms:.2f} ms against {alone_ms:.3f} ms alone"
    verdict("slowest 1% beside a flood of predictions", figure, "5 ms", slowest_ms < 5)


def against_peers(daemon: Daemon, probed: Server) -> None:
    echo_path, redis_path = (f"{daemon.directory}/{name}.sock" for name in ("echo", "redis"))
    with running(str(BUILD / "bench/echo"), echo_path) as pid:
        echo = Server(pid, echo_path, probed.request_file.read_bytes())
        pairs = [
            (probed.load(FIRST_CPU, 1, 1)[1] / 1e3, echo.load(FIRST_CPU, 1, 1)[1] / 1e3)
            for _ in range(ROUNDS)
        ]
        judge("round trip on one core, against an echo", pairs, "us", "at most", 1.2)

    with running("redis-server", "--port", "0", "--save", "", "--unixsocket", redis_path) as pid:
        # Redis holds the same record, ready made.
        setter = Server(pid, redis_path, resp(b"SET", KEY.encode(), probed.reply))
        redis = Server(pid, setter.path, resp(b"GET", KEY.encode()))
        for clients, depth in (1, 1), (50, 1), (50, 64):
            pairs = [
                (probed.load(LAST_CPU, clients, depth)[0], redis.load(LAST_CPU, clients, depth)[0])
                for _ in range(ROUNDS)
            ]
            what = f"{clients} clients, {depth} deep, against Redis"
            judge(what, pairs, "a second", "at least", 1)


def library(daemon: Daemon) -> None:
    def time_ns(what: str) -> float:
        env = {**os.environ, "PROBED_RUN_DIR": str(daemon.directory)}
        return float(subprocess.check_output([BUILD / "bench/open", what], env=env))

    pairs = [(time_ns("probed") / 1e3, time_ns("cpuinfo") / 1e3) for _ in range(101)]
    judge("probed_open in a new process, against cpuinfo", pairs, "us", "at most", 1)
    lookup_ns = statistics.median(time_ns("lookup") for _ in range(31))
    verdict("lookup by key", f"{lookup_ns:.1f} ns", "25 ns", lookup_ns <= 25)


def main() -> None:
    with fresh_daemon("--min-interval", "3600") as daemon:
        daemon.wait()
        probed = Server(daemon.process.pid, daemon.socket_path, msgpack.packb([0, 1, "get", [KEY]]))
        during_a_run(daemon, probed)
        beside_predictions(daemon, probed)
        library(daemon)
        against_peers(daemon, probed)


if __name__ == "__main__":
    main()
