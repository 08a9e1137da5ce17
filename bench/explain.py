#!/usr/bin/env python3
"""`probectl explain` beside perf and on kernels of known cause, and `predict` on whole libraries.

It needs perf, objdump, zstd, xz and cjpeg. $PROBED_PROFILE saves it from measuring first.
"""

import collections
import itertools
import json
import os
import random
import re
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from common import BUILD, PROBECTL, PROBED, verdict

LIBRARIES = Path("/usr/lib") / f"{os.uname().machine}-linux-gnu"
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
SLOWDOWN_S = 100  # for each program, since a shared host moves one run by more than the target
Place = tuple[str, int]


def explain(command: list[str]) -> list[dict[str, Any]]:
    words = [PROBECTL, "explain", "--json", "--", *command]
    text = subprocess.check_output(words, stderr=subprocess.DEVNULL)
    return [json.loads(line) for line in text.splitlines()]


def check_causes() -> None:
    program = str(BUILD / "bench/causes")
    names = subprocess.check_output([program], text=True).split()
    right = 0
    for name in names:
        loop = explain([program, name])[0]
        right += name.startswith(loop["cause"])
        print(f"{name:24}{loop['cause']:10}{loop['evidence']}")
    verdict("the cause is right", f"{right} of {len(names)}", "85%", right >= 0.85 * len(names))


def read_graph(path: str) -> dict[int, list[int]]:
    """Each instruction's successors, from objdump, so that the truth shares no code with probed."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
    rows = re.findall(r"^ +([0-9a-f]+):\t(?:notrack |bnd |repz )?(\S+) *(\S*)(.*)", listing, re.M)
    graph, ends, switches = {}, False, []
    for (address, mnemonic, operand, rest), after in zip(rows, rows[1:]):
        if ends and mnemonic.startswith(("nop", "cs", "data16", "xchg")):
            continue  # padding, which never runs
        ends = mnemonic in ("jmp", "ret", "ud2", "hlt", "int3") or "_fail@" in rest
        switches += [int(address, 16)][: mnemonic == "jmp" and operand.startswith("*%")]
        jumps = mnemonic.startswith("j") and not operand.startswith("*")
        graph[int(address, 16)] = [int(each, 16) for each in [after[0]][ends:] + [operand][:jumps]]
    content = Path(path).read_bytes()
    for table in {int(each, 16) for each in re.findall(r"\tlea .*# ([0-9a-f]+)", listing)}:
        words = struct.unpack("16i", content[table : table + 64].ljust(64))
        entries = (table + each for each in words)
        if len(targets := list(itertools.takewhile(graph.__contains__, entries))) > 3 and switches:
            graph[min((abs(jump - min(targets)), jump) for jump in switches)[1]] += targets
    return graph


def reach(graph: dict[int, list[int]], start: int, allowed: set[int] | None) -> set[int]:
    seen, pending = set(), [start]
    while pending:
        for node in graph.get(pending.pop(), []):
            if node not in seen and (allowed is None or node in allowed):
                seen.add(node)
                pending.append(node)
    return seen


def innermost_loop(graph: dict[int, list[int]], sources: dict[int, list[int]], at: int) -> int:
    """Its lowest address, or 0. Each loop's first entry is taken out to find those inside it."""
    lowest, allowed = 0, None
    while loop := reach(sources, at, reach(graph, at, allowed)):
        entries = [node for node in loop if any(s not in loop for s in sources[node])]
        lowest, allowed = min(loop), loop - {min(entries or loop)}
    return lowest


def perf_shares(command: list[str], folder: Path, report: Path) -> dict[Place, float]:
    data = str(folder / "perf.data")
    record = ["perf", "record", "-qN", "-F1500", "-e", "cpu-clock", "-o", data, *command]
    report.write_bytes(subprocess.check_output(record, stderr=subprocess.DEVNULL))
    script = ["perf", "script", "-i", data, "-F", "ip,dso", "--show-mmap-events", "-c", command[4]]
    lines = subprocess.check_output(script, text=True, stderr=subprocess.DEVNULL).splitlines()
    bases, counts = {}, collections.Counter[Place]()
    for line in lines:
        if found := re.search(r"\[(0x\w+)\(\w+\) @ (\w+) .*r-xp (/.*)", line):
            bases[found[3]] = int(found[1], 16) - int(found[2], 16)
        elif found := re.match(r" *([0-9a-f]+) \((.*)\)", line):
            counts[found[2], int(found[1], 16) - bases.get(found[2], 0)] += 1
    shares: dict[Place, float] = collections.defaultdict(float)
    for path in bases.keys() & {path for (path, _), count in counts.items() if count > 5}:
        graph, sources = read_graph(path), collections.defaultdict(list)
        for node, successors in graph.items():
            for successor in successors:
                sources[successor].append(node)
        for (own, address), count in counts.items():
            if own == path and (lowest := innermost_loop(graph, sources, address)):
                shares[path, lowest] += count / counts.total()
    return shares


def seconds(command: list[str]) -> float:
    start = time.monotonic()
    subprocess.run(command, **QUIET)
    return time.monotonic() - start


def check_program(command: list[str], folder: Path) -> None:
    # Both watch one run, since two runs on a shared host differ by more than the target.
    report = folder / "report"
    theirs = perf_shares([PROBECTL, "explain", "--json", "--", *command], folder, report)
    ours: dict[Place, float] = collections.defaultdict(float)
    for loop in map(json.loads, report.read_text().splitlines()):
        ours[loop["file"], loop["address"]] += loop["share"]
    places = {p for side in (ours, theirs) for p in sorted(side, key=side.__getitem__)[-5:]}
    for place in sorted(places, key=lambda place: -theirs[place]):
        print(f"{Path(place[0]).name} {place[1]:#x}: {ours[place]:.1%}, perf {theirs[place]:.1%}")
    worst = 100 * max(abs(ours[place] - theirs[place]) for place in places)
    verdict(f"{command[0]}'s five hottest loops", f"within {worst:.1f} points", "3", worst <= 3)
    sampled = [PROBECTL, "explain", "--", *command]
    count = max(9, round(SLOWDOWN_S / 3 / seconds(command)))
    rounds = [[seconds(each) for each in (command, sampled, command)] for _ in range(count)]
    slowdown = statistics.median(2 * ours / (before + after) for before, ours, after in rounds) - 1
    noise = statistics.median(abs(before / after - 1) for before, _, after in rounds)
    figure = f"{slowdown:.1%}, where two plain runs differ by {noise:.1%}"
    verdict(f"{command[0]}'s slowdown", figure, "under 5%", slowdown < 0.05)


def check_programs(folder: Path) -> None:
    data, image, out = str(folder / "data"), str(folder / "image.ppm"), str(folder / "out")
    Path(data).write_bytes(max(LIBRARIES.glob("libLLVM*.so*")).read_bytes()[-12_000_000:])
    noise = random.Random(1).randbytes(3 * 4001 * 101).translate(bytes(range(96, 160)) * 4)
    Path(image).write_bytes(b"P6 4000 8000 255\n" + (noise * 80)[: 3 * 4000 * 8000])
    check_program(["zstd", "-qf", "-15", "--single-thread", data, "-o", out], folder)
    check_program(["xz", "-kf", "-3", data], folder)
    check_program(["cjpeg", "-progressive", "-outfile", out, image], folder)


def check_library(name: str) -> None:
    path = min(LIBRARIES.glob(name)).resolve()
    start = time.monotonic()
    timed = ["/usr/bin/time", "-f", "%M", PROBECTL, "predict", "--json", str(path)]
    result = subprocess.run(timed, capture_output=True)
    elapsed, mebibytes = time.monotonic() - start, int(result.stderr.split()[-1]) / 1024
    tens = max(1, path.stat().st_size / 1e7)
    verdict(
        f"{len(result.stdout.splitlines())} loops in {path.stat().st_size / 1e6:.0f} MB ({name})",
        f"{elapsed:.1f} s, {mebibytes:.0f} MiB",
        "5 s and 200 MiB for each 10 MB",
        elapsed < 5 * tens and mebibytes < 200 * tens,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        if "PROBED_PROFILE" not in os.environ:
            measure = [PROBED, "--once", "--probes=cpu,memory,instructions", "--settle=120"]
            subprocess.run([*measure, f"--save={directory}/saved"], **QUIET)
            os.environ["PROBED_PROFILE"] = f"{directory}/saved"
        check_causes()
        check_programs(Path(directory))
        for library in "libaom.so.*", "libSvtAv1Enc.so.*", "libLLVM-14.so.*":
            check_library(library)
