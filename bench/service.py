"""At default settings: how soon heat is noticed and measured, and what idling costs."""

import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import Daemon, fresh_daemon, verdict

CHANGES = 6
IDLE_S = 60


def seconds_until(condition: Callable[[], object]) -> float:
    started = time.monotonic()
    while not condition():
        time.sleep(0.01)
    return time.monotonic() - started


def change_to(daemon: Daemon, sensor: Path, celsius: int, state: str) -> tuple[float, float]:
    """Seconds until the state changes, and from the run's start to its new peak."""
    key = "cpu.simd.f32.peak"
    sensor.write_text(f"{celsius * 1000}\n")
    noticed = seconds_until(lambda: daemon.call("status")["thermal"]["state"] == state)
    seconds_until(lambda: daemon.call("get", key)[key]["thermal_state"] == state)
    served_at = time.time()
    daemon.wait()
    return noticed, served_at - daemon.call("history", {"key": key})[0]["started_at"]


def idle_cost(daemon: Daemon) -> tuple[float, float]:
    """The share of a core, and MiB resident."""
    clock = (~daemon.process.pid << 3) | 2  # the process's CPU clock, with threads that have ended
    daemon.wait()
    while not daemon.call("status")["instructions"]["settled"]:
        time.sleep(0.5)
    time.sleep(5)
    before = time.clock_gettime(clock)
    time.sleep(IDLE_S)
    share = (time.clock_gettime(clock) - before) / IDLE_S
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return share, int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as sysfs:
        zone = Path(sysfs, "class/thermal/thermal_zone0")
        zone.mkdir(parents=True)
        (zone / "type").write_text("x86_pkg_temp\n")
        (zone / "temp").write_text("40000\n")
        with fresh_daemon("--sysfs", sysfs, "--probes", "cpu,matrix") as daemon:
            daemon.wait()
            times = []
            for celsius, state in [(90, "hot"), (40, "nominal")] * (CHANGES // 2):
                time.sleep(random.uniform(0, 2))
                times.append(change_to(daemon, zone / "temp", celsius, state))
    noticed, served = (max(column) for column in zip(*times))
    verdict("slowest detection", f"{noticed:.1f} s", "10 s", noticed <= 10)
    verdict("slowest fresh figures", f"{served:.2f} s", "1 s", served <= 1)

    # No retries, which are work and not idling.
    with fresh_daemon("--min-interval", "1000") as daemon:
        share, resident = idle_cost(daemon)
    verdict("idle CPU", f"{share:.3%}", "under 0.05%", share < 0.0005)
    verdict("idle memory", f"{resident:.1f} MiB", "under 6 MiB", resident < 6)


if __name__ == "__main__":
    main()
