"""Blocks of real code: how well `time` repeats, and `predict` against llvm-mca.

Usage: blocks.py BINARY..., on x86-64. With $PROBED_RUN_DIR set, it uses that daemon's table.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import time
from typing import Any, NamedTuple

import corpus
from common import BUILD, PROBECTL, daemon_with_table, verdict

COUNT = 1500
MCA, MC = "llvm-mca-22", "llvm-mc-22"
MCA_ITERATIONS = 200


class Result(NamedTuple):
    block: corpus.Block
    measured: float
    ours: float
    theirs: float


def probectl(command: str, blocks: list[corpus.Block], *options: str) -> list[dict[str, Any]]:
    text = "".join(block.code.hex() + "\n" for block in blocks)
    words = [PROBECTL, command, "--hex", "--json", *options]
    lines = subprocess.run(words, input=text, text=True, capture_output=True).stdout.splitlines()
    if len(lines) != len(blocks):
        raise SystemExit(f"probectl {command} gave {len(lines)} lines for {len(blocks)} blocks")
    return [json.loads(line) for line in lines]


def assembly_of(block: corpus.Block) -> str:
    text = " ".join(map(hex, block.code))
    return subprocess.check_output([MC, "--disassemble"], input=text, text=True)


def run_mca(assembly: str, iterations: int) -> float | None:
    words = [MCA, "-mcpu=native", f"-iterations={iterations}", "-all-views=0", "-summary-view"]
    result = subprocess.run(words, input=assembly, text=True, capture_output=True)
    found = re.search(r"Total Cycles: +(\d+)", result.stdout)
    return int(found[1]) if found else None


def mca_cycles(block: corpus.Block) -> float | None:
    """A long run less a short one, so that filling the pipeline does not count against it."""
    assembly = assembly_of(block)
    short, long = (run_mca(assembly, n * MCA_ITERATIONS // 2) for n in (1, 3))
    return (long - short) / MCA_ITERATIONS if short and long else None


def time_twice(blocks: list[corpus.Block]) -> dict[corpus.Block, float]:
    """The cycles of those that both runs timed on an idle core."""
    started, before = time.monotonic(), os.times()
    first = probectl("time", blocks, "--timeout", "300")
    each_ms = (time.monotonic() - started) * 1e3 / len(blocks)
    cpu_ms = (sum(os.times()[2:4]) - sum(before[2:4])) * 1e3 / len(blocks)
    second = probectl("time", blocks, "--timeout", "300")
    pairs = {
        block: (a["cycles"], b["cycles"])
        for block, a, b in zip(blocks, first, second)
        if a.get("noisy") is False and b.get("noisy") is False
    }
    failed = sum("failure" in each for each in first)
    print(f"{len(blocks)} blocks: {failed} cannot run, {len(blocks) - failed - len(pairs)} noisy")
    share = statistics.mean(abs(a / b - 1) <= 0.02 for a, b in pairs.values())
    verdict("two runs of time within 2%", f"{share:.1%}", "95%", share >= 0.95)
    figure = f"{each_ms:.1f} ms, {cpu_ms:.1f} ms of it CPU"
    verdict("time for a block", figure, "5 ms on an idle core", each_ms <= 5)
    return {block: statistics.mean(pair) for block, pair in pairs.items()}


def errors(results: list[Result], tool: str) -> list[float]:
    return [abs(getattr(result, tool) / result.measured - 1) for result in results]


def share_in_order(results: list[Result], tool: str, ratio_max: float) -> float:
    """Of the pairs whose costs differ by 15% or more. A tie names neither, and so is wrong."""
    pairs = itertools.combinations(sorted(results, key=lambda result: result.measured), 2)
    return statistics.fmean(
        getattr(a, tool) < getattr(b, tool)
        for a, b in pairs
        if 1.15 <= b.measured / a.measured <= ratio_max
    )


def judge_predictions(results: list[Result]) -> None:
    ours, theirs = (statistics.mean(errors(results, tool)) for tool in ("ours", "theirs"))
    figure = f"{ours:.1%} against llvm-mca's {theirs:.1%}"
    verdict(f"mean error on {len(results)} blocks", figure, "half; 5%", ours <= theirs / 2)
    ours, theirs = (statistics.median(errors(results, tool)) for tool in ("ours", "theirs"))
    verdict("median error", f"{ours:.1%} against {theirs:.1%}", "under 3%", ours < 0.03)
    ours, theirs = (share_in_order(results, tool, float("inf")) for tool in ("ours", "theirs"))
    verdict("the cheaper is named", f"{ours:.1%} against {theirs:.1%}", "95%", ours >= 0.95)
    ours, theirs = (share_in_order(results, tool, 1.5) for tool in ("ours", "theirs"))
    print(f"where they differ by at most 50%: {ours:.1%} against {theirs:.1%}")
    for kind, chosen in (
        ("scalar", [result for result in results if not result.block.is_vector]),
        ("vector", [result for result in results if result.block.is_vector]),
        ("loops", [result for result in results if result.block.is_loop]),
    ):
        if chosen:
            ours, theirs = (statistics.mean(errors(chosen, tool)) for tool in ("ours", "theirs"))
            print(f"{len(chosen)} {kind}: mean {ours:.1%} against {theirs:.1%}")


def judge_speed(blocks: list[corpus.Block]) -> None:
    nearest = sorted(blocks, key=lambda block: (block.length < 20, abs(block.length - 20)))[:15]
    ours = statistics.median(
        float(subprocess.check_output([BUILD / "bench/predict"], input=block.code)) / 1e3
        for block in nearest
    )
    texts = list(map(assembly_of, nearest))
    started = time.monotonic()
    run_mca("".join(f"# LLVM-MCA-BEGIN\n{text}# LLVM-MCA-END\n" for text in texts * 20), 100)
    theirs = (time.monotonic() - started) * 1e6 / len(texts) / 20
    figure = f"{ours:.1f} µs against llvm-mca's {theirs:.0f} µs"
    verdict("predicting 20 instructions", figure, "10 µs", ours <= 10)


def judge(blocks: list[corpus.Block]) -> None:
    predictions = dict(zip(blocks, probectl("predict", blocks, "--settled")))
    measured = time_twice(blocks)
    judge_speed(list(measured))
    judge_predictions(
        [
            Result(block, cycles, predictions[block]["cycles"], theirs)
            for block, cycles in measured.items()
            if (theirs := mca_cycles(block))
        ]
    )


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    blocks = corpus.sample(sys.argv[1:], COUNT)
    with daemon_with_table():
        judge(blocks)


if __name__ == "__main__":
    main()
