"""Straight blocks of real code: how well `time` repeats, and `predict` against llvm-mca.

Usage: blocks.py BINARY..., on x86-64. With $PROBED_RUN_DIR set, it uses that daemon's table.
"""

import itertools
import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import answers
import corpus
import mca
from common import BUILD, daemon_with_table, verdict

COUNT = 1500


class Result(NamedTuple):
    block: corpus.Block
    measured: float
    ours: float
    theirs: float


def time_twice(blocks: list[corpus.Block]) -> dict[corpus.Block, float]:
    """The cycles of those that both runs timed on an idle core."""
    codes = [block.code for block in blocks]
    started, before = time.monotonic(), os.times()
    first = answers.time(codes)
    each_ms = (time.monotonic() - started) * 1e3 / len(blocks)
    cpu_ms = (sum(os.times()[2:4]) - sum(before[2:4])) * 1e3 / len(blocks)
    second = answers.time(codes)
    pairs = {
        block: pair for block, pair in zip(blocks, answers.clean_pairs(first, second)) if pair
    }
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
    verdict(f"mean error on {len(results)} blocks", figure, "half", ours <= theirs / 2)
    ours, theirs = (statistics.median(errors(results, tool)) for tool in ("ours", "theirs"))
    verdict("median error", f"{ours:.1%} against {theirs:.1%}", "under 3%", ours < 0.03)
    ours, theirs = (share_in_order(results, tool, float("inf")) for tool in ("ours", "theirs"))
    verdict("the cheaper is named", f"{ours:.1%} against {theirs:.1%}", "95%", ours >= 0.95)
    ours, theirs = (share_in_order(results, tool, 1.5) for tool in ("ours", "theirs"))
    print(f"where they differ by at most 50%: {ours:.1%} against {theirs:.1%}")
    for kind, chosen in (
        ("scalar", [result for result in results if not result.block.is_vector]),
        ("vector", [result for result in results if result.block.is_vector]),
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
    texts = mca.disassemble([block.code for block in nearest])
    started = time.monotonic()
    mca.total_cycles(texts * 20, mca.ITERATIONS, "native")
    theirs = (time.monotonic() - started) * 1e6 / len(texts) / 20
    figure = f"{ours:.1f} µs against llvm-mca's {theirs:.0f} µs"
    verdict("predicting 20 instructions", figure, "50 µs", ours <= 50)


def judge(blocks: list[corpus.Block]) -> None:
    codes = [block.code for block in blocks]
    predictions = dict(zip(blocks, answers.ask("predict", codes, "--settled")))
    measured = time_twice(blocks)
    judge_speed(list(measured))
    by_mca = mca.predict([block.code for block in measured])
    judge_predictions(
        [
            Result(block, cycles, predictions[block]["cycles"], theirs)
            for (block, cycles), theirs in zip(measured.items(), by_mca)
            if theirs
        ]
    )


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    blocks = corpus.sample_straight(sys.argv[1:], COUNT)
    with daemon_with_table():
        judge(blocks)


if __name__ == "__main__":
    main()
