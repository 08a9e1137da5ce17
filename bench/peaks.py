"""Peaks and bandwidths beside likwid-bench's, in turns, and the time that a profile takes."""

import re
import statistics
import subprocess
import time

from common import Profile, once, verdict

ROUNDS = 5


def likwid(test: str, working_set: str, iterations: int, unit: str) -> float:
    command = ["likwid-bench", "-t", test, "-W", f"N:{working_set}:1", "-i", str(iterations)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.findall(rf"{unit}/s:\s+([\d.]+)", report)[0]) / 1000


def timed(probes: str, **environment: str) -> tuple[Profile, float]:
    started = time.monotonic()
    return once(probes, **environment), time.monotonic() - started


def synthetic(cores: int) -> str:
    return f"l3:1(size=32MB) l2:{cores}(size=512KB) l1d:1(size=32KB) core:1 pu:1"


def main() -> None:
    wide = once("cpu")["values"]["cpu.feature.avx512f.present"]["value"]
    width = "avx512" if wide else "avx"
    peers = {
        "cpu.simd.f32.peak": (0.97, (f"peakflops_sp_{width}_fma", "16kB", 500000, "MFlops")),
        "cpu.l1d.read.bandwidth": (0.95, (f"load_{width}", "16kB", 5000000, "MByte")),
        "mem.read.bandwidth": (0.95, (f"load_{width}", "1GB", 10, "MByte")),
    }
    ours: dict[str, list[float]] = {key: [] for key in peers}
    theirs: dict[str, list[float]] = {key: [] for key in peers}
    seconds = []
    for _ in range(ROUNDS):
        profile, elapsed = timed("cpu,memory")
        seconds.append(elapsed)
        for key, (_, peer) in peers.items():
            ours[key].append(profile["values"][key]["value"])
            theirs[key].append(likwid(*peer))

    for key, (target, _) in peers.items():
        our, their = statistics.median(ours[key]), statistics.median(theirs[key])
        figure = f"{our / their:.2f}x ({our:.3g} against {their:.3g})"
        verdict(key, figure, f"{target}x", our / their >= target)
    verdict("slowest whole profile", f"{max(seconds):.1f} s", "5 s", max(seconds) <= 5)

    # Only the topology is larger: the all-core steps stop at the first CPU that does not exist.
    small, large = (
        min(timed("cpu,memory", HWLOC_SYNTHETIC=synthetic(cores))[1] for _ in range(3))
        for cores in (2, 20)
    )
    print(f"a described machine of 20 cores takes {large:.1f} s, and one of 2 takes {small:.1f} s")


if __name__ == "__main__":
    main()
