"""The gpu group on PoCL, in turns with the CPU's own peak and with clpeak."""

import json
import re
import statistics
import subprocess
import time

from common import PROBED, Profile, once, verdict

ROUNDS = 5


def on_pocl() -> tuple[Profile, float]:
    started = time.monotonic()
    command = [PROBED, "--once", "--probes", "gpu", "--gpu-api", "opencl", "--gpu-software"]
    profile: Profile = json.loads(subprocess.check_output(command))
    if profile["devices"].get("gpu", {}).get("kind") != "software":
        raise SystemExit("PoCL must be the first OpenCL device; OCL_ICD_VENDORS=pocl.icd picks it")
    return profile, time.monotonic() - started


def clpeak_bandwidth() -> float:
    command = ["clpeak", "--global-bandwidth"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return max(float(figure) for figure in re.findall(r"float\d*\s+: ([\d.]+)", report))


def main() -> None:
    on_pocl()  # fills the compiler's cache
    peaks, bandwidths, seconds = [], [], []
    for _ in range(ROUNDS):
        cpu = once("cpu")["values"]["cpu.simd.f32.peak_all"]["value"]
        profile, elapsed = on_pocl()
        peak = profile["values"]["gpu.f32.peak"]["value"]
        ours, theirs = profile["values"]["gpu.read.bandwidth"]["value"], clpeak_bandwidth()
        print(f"{peak} GFLOPS against {cpu}; {ours} GB/s against {theirs}; {elapsed:.1f} s")
        peaks.append((peak, cpu))
        bandwidths.append(ours / theirs)
        seconds.append(elapsed)

    ratios = [ours / theirs for ours, theirs in peaks]
    peak, bandwidth = statistics.median(ratios), statistics.median(bandwidths)
    # A host may put both cores on one for a turn, so only the best turns show the two ceilings.
    best = max(ours for ours, _ in peaks) / max(theirs for _, theirs in peaks)
    verdict("f32 peak against the CPU's, median", f"{peak:.2f}x", "0.85x", peak >= 0.85)
    verdict("the same, highest turn", f"{max(ratios):.2f}x", "never above 1", max(ratios) <= 1)
    verdict("the same, best against best", f"{best:.2f}x", "0.85x to 1", 0.85 <= best <= 1)
    verdict("bandwidth against clpeak", f"{bandwidth:.2f}x", "0.95x", bandwidth >= 0.95)
    verdict("slowest run, warm cache", f"{max(seconds):.1f} s", "10 s", max(seconds) <= 10)


if __name__ == "__main__":
    main()
