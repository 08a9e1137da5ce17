"""The first ratios: how soon they are served, and how near the published figures they are."""

import time

from common import busy_cores, fresh_daemon, published_costs, verdict
from pynvim.msgpack_rpc import socket_session

RUNS = 10
LATENCIES = [f"cpu.{operation}.i64.latency" for operation in ("add", "mul", "shl")]


def fresh_run() -> tuple[float, float, float]:
    """Seconds to the first ratios, and the worst deviation then and when the run has ended."""
    with fresh_daemon("--probes", "cpu") as daemon:
        while not daemon.call("get", "cpu.mul.i64.ratio"):
            time.sleep(0.005)
        delay = daemon.age()
        first = daemon.call("profile")
        daemon.wait()
        final = daemon.call("profile")
    costs = published_costs(final)
    early, late = (
        max(abs(profile["values"][key]["value"] / float(costs[key]) - 1) for key in LATENCIES)
        for profile in (first, final)
    )
    return delay, early, late


def main() -> None:
    for label, busy in (("idle", False), ("busy", True)):
        with busy_cores(busy):
            runs = [fresh_run() for _ in range(RUNS)]
        delay, early, late = (max(column) for column in zip(*runs))
        verdict(f"{label}, slowest first ratios", f"{delay * 1e3:.0f} ms", "250 ms", delay <= 0.25)
        verdict(f"{label}, worst first latency", f"{early:.1%}", "2%", early <= 0.02)
        verdict(f"{label}, worst latency after the run", f"{late:.1%}", "2%", late <= 0.02)

    with fresh_daemon("--probes", "cpu") as daemon:
        daemon.wait()
        answer = socket_session(daemon.socket_path).request("get", "cpu.mul.i64.ratio")
        ratio = answer["cpu.mul.i64.ratio"]["value"]
        verdict("pynvim's socket_session", f"ratio {ratio:g}", "an answer", ratio > 0)


if __name__ == "__main__":
    main()
