"""Real loops on x86-64: `predict` against llvm-mca, and both it and `time` against real calls.

With $PROBED_RUN_DIR set, it uses that daemon's table.
"""

import argparse
import csv
import math
import statistics
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import answers
import compiled
import corpus
import handwritten
import mca
from common import daemon_with_table, verdict
from stopwatch import Stopwatch

# By Debian package. They judge the model, so it must not be developed on any of them.
LIBRARY_FOLDER = Path("/usr/lib/x86_64-linux-gnu")
LIBRARIES = {
    "libaom3": "libaom.so.3",
    "libblas3": "blas/libblas.so.3",
    "libde265-0": "libde265.so.0",
    "libgav1-1": "libgav1.so.1",
    "libjpeg62-turbo": "libjpeg.so.62",
    "libsvtav1enc1": "libSvtAv1Enc.so.1",
    "libwebp7": "libwebp.so.7",
    "libyuv0": "libyuv.so.0",
}
# Some of those sampled cannot run, or are noisy.
LIBRARY_LOOPS_SAMPLED, LIBRARY_LOOPS_MIN, COMPILED_LOOPS_MIN = 1400, 1000, 150


class TimedLoop(NamedTuple):
    source: str
    code: bytes
    cycles: float
    llvm_mca: float


def beside_mca(cycles: dict[bytes, float], sources: dict[bytes, str]) -> list[TimedLoop]:
    loops = [
        TimedLoop(sources[code], code, truth, theirs)
        for (code, truth), theirs in zip(cycles.items(), mca.predict(list(cycles)))
        if theirs
    ]
    if len(loops) < len(cycles):
        print(f"llvm-mca refuses {len(cycles) - len(loops)} of {len(cycles)} loops")
    return loops


def installed_libraries() -> list[str]:
    paths = {package: LIBRARY_FOLDER / name for package, name in LIBRARIES.items()}
    if missing := [package for package, path in paths.items() if not path.is_file()]:
        print(f'some libraries are left out; add them with "apt install {" ".join(missing)}"')
    return [str(path) for package, path in paths.items() if package not in missing]


def time_libraries(libraries: list[str]) -> list[TimedLoop]:
    cut = corpus.sample_loops(libraries, LIBRARY_LOOPS_SAMPLED)
    if not cut:
        return []
    names = {code: Path(library).name.split(".so")[0] for code, library in cut.items()}
    loops = beside_mca(answers.time_twice(list(cut)), names)
    counts = sorted(Counter(loop.source for loop in loops).items())
    print("libraries:", ", ".join(f"{name} ({count})" for name, count in counts), flush=True)
    return loops


def save(path: Path, loops: list[TimedLoop]) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["source", "hex", "cycles", "llvm_mca"])
        writer.writerows(
            [loop.source, loop.code.hex(), f"{loop.cycles:.3f}", f"{loop.llvm_mca:.3f}"]
            for loop in loops
        )


def judge_accuracy(what: str, loops: list[TimedLoop], predictions: list[answers.Answer]) -> None:
    """A loop with no prediction counts as one of 0 cycles."""
    ratios = [each.get("cycles", 0) / loop.cycles for loop, each in zip(loops, predictions)]
    our_errors = [abs(ratio - 1) for ratio in ratios]
    their_errors = [abs(loop.llvm_mca / loop.cycles - 1) for loop in loops]
    ours, theirs = statistics.mean(our_errors), statistics.mean(their_errors)
    verdict(f"{what}, mean error", f"{ours:.1%}", "8%", ours <= 0.08)
    figure = f"{ours / theirs:.2f} of its {theirs:.1%}"
    verdict(f"{what}, against llvm-mca", figure, "0.6", ours <= 0.6 * theirs)
    ours, theirs = statistics.median(our_errors), statistics.median(their_errors)
    verdict(f"{what}, median error", f"{ours:.1%} against {theirs:.1%}", "under 5%", ours < 0.05)
    ratio = statistics.mean(ratios)
    figure = f"{ratio:.3f} against {statistics.mean(x.llvm_mca / x.cycles for x in loops):.3f}"
    verdict(f"{what}, mean ratio to truth", figure, "0.96 to 1.04", abs(ratio - 1) <= 0.04)


def is_covered(answer: answers.Answer, truth: float) -> bool:
    return bool("error" in answer and abs(answer["cycles"] - truth) <= answer["error"])


def is_within(answer: answers.Answer, truth: float, tolerance: float) -> bool:
    return bool(abs(answer.get("cycles", 0) / truth - 1) <= tolerance)


def judge_own_error(what: str, loops: list[TimedLoop], predictions: list[answers.Answer]) -> None:
    share = statistics.mean(is_covered(each, loop.cycles) for loop, each in zip(loops, predictions))
    verdict(f"{what}, inside the stated error", f"{share:.1%}", "80%", share >= 0.8)
    width = statistics.median(
        each.get("error", math.inf) / each["cycles"] if each.get("cycles") else math.inf
        for each in predictions
    )
    figure = f"{width:.1%} of the cost" if math.isfinite(width) else "none"
    verdict(f"{what}, median stated error", figure, "20%", width <= 0.2)


def judge_predict(what: str, loops: list[TimedLoop], count_min: int, table: list[str]) -> None:
    verdict(what, str(len(loops)), str(count_min), len(loops) >= count_min)
    if loops:
        predictions = answers.ask("predict", [loop.code for loop in loops], *table)
        judge_accuracy(what, loops, predictions)
        judge_own_error(what, loops, predictions)


def judge_time(cycles: dict[bytes, float]) -> None:
    """Noisy answers and failures count too, since a user gets those."""
    if not cycles:
        raise SystemExit("no compiled loop gave the same time twice; run this on a quieter machine")
    timed = zip(answers.time(list(cycles)), cycles.values())
    share = statistics.mean(is_within(answer, truth, 0.06) for answer, truth in timed)
    verdict("time within 6% of real calls", f"{share:.1%} of {len(cycles)}", "85%", share >= 0.85)


def judge_file(path: Path, truth: float | None, table: list[str]) -> None:
    target = "25%, or the stated error"
    if truth is None:
        verdict(path.name, "the core was too busy for a real run", target, False)
        return
    for command in "predict", "time":
        options = table if command == "predict" else []
        answer = answers.ask_about_file(command, path, *options)
        figure = f"{answer['cycles']:.2f}" if "cycles" in answer else "no answer"
        figure += f" ± {answer['error']:.2f}" if "error" in answer else ""
        met = is_within(answer, truth, 0.25) or is_covered(answer, truth)
        verdict(f"{command} {path.name}", f"{figure} for a real {truth:.2f}", target, met)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "libraries", metavar="LIBRARY", nargs="*", help="cut loops from these, not the default ones"
    )
    parser.add_argument(
        "--files",
        metavar="FOLDER",
        type=Path,
        default=handwritten.FOLDER,
        help="run the .s files in this folder, not those in tests/fixtures/loops",
    )
    parser.add_argument("--profile", metavar="FILE", help="predict with this saved profile")
    parser.add_argument("--save", metavar="FILE", type=Path, help="write the timed loops as CSV")
    arguments = parser.parse_args()
    for path in [*arguments.libraries, arguments.profile]:
        if path and not Path(path).is_file():
            parser.error(f"no file at {path}")
    if not any(arguments.files.glob("*.s")):
        parser.error(f"no .s files in {arguments.files}")
    if arguments.save and not arguments.save.parent.is_dir():
        parser.error(f"no folder at {arguments.save.parent}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    paths = sorted(arguments.files.glob("*.s"))
    with tempfile.TemporaryDirectory() as directory:
        stopwatch = Stopwatch(Path(directory))
        files = handwritten.time_files(paths, stopwatch, Path(directory))
        calls = compiled.time_loops(stopwatch, Path(directory))
    called = {loop.code: cycles for loop, cycles in calls.items()}
    judge_time(called)

    from_compilers = beside_mca(called, {loop.code: "compiled" for loop in calls})
    from_libraries = time_libraries(arguments.libraries or installed_libraries())
    if arguments.save:
        save(arguments.save, from_compilers + from_libraries)

    table = ["--profile", arguments.profile] if arguments.profile else ["--settled"]
    with nullcontext() if arguments.profile else daemon_with_table():
        judge_predict("library loops", from_libraries, LIBRARY_LOOPS_MIN, table)
        judge_predict("compiled loops", from_compilers, COMPILED_LOOPS_MIN, table)
        for path in paths:
            judge_file(path, files.get(path), table)


if __name__ == "__main__":
    main()
