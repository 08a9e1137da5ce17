"""Replays the learner on a real chip's observations, and scores it on loops timed on that chip."""

import csv
import io
import json
import lzma
import statistics
from typing import NamedTuple

from cores import pin
from harness import BUILD, PROBECTL, PROBED, output


class Score(NamedTuple):
    loops: int
    mean_error: float
    covered_share: float


def unpack(chip, name, folder):
    (folder / name).write_bytes(lzma.decompress((chip / f"{name}.xz").read_bytes()))
    return folder / name


def pin_as(chip, folder, cpu_name):
    table = unpack(chip, "table", folder)
    content = json.loads(output(PROBECTL, "instructions", "--json", "--profile", table))
    content["machine"]["cpu_name"] = cpu_name
    return pin(folder / "own", content)


def pin_as_own(chip, folder):
    """Its table, as if this machine's CPU were that chip."""
    own = json.loads(output(PROBED, "--once", "--probes=cpu", "--settle=0"))
    return pin_as(chip, folder, own["machine"]["cpu_name"])


def read_loops(chip, folder):
    """The cycles of each, by its code in hex."""
    rows = csv.DictReader(io.StringIO(unpack(chip, "loops.csv", folder).read_text()))
    return {row["hex"]: float(row["cycles"]) for row in rows}


def replay(chip, folder):
    table, observations = (unpack(chip, name, folder) for name in ("table", "observations.csv"))
    output(BUILD / "tests/replay-model", table, observations, folder / "learned")
    loops = read_loops(chip, folder)
    command = [PROBECTL, "predict", "--json", "--hex", "--profile", folder / "learned"]
    lines = output(*command, input="".join(code + "\n" for code in loops)).splitlines()
    assert len(lines) == len(loops)
    pairs = [(json.loads(line), cycles) for line, cycles in zip(lines, loops.values())]
    return Score(
        len(pairs),
        statistics.mean(abs(ours["cycles"] / truth - 1) for ours, truth in pairs),
        statistics.mean(abs(ours["cycles"] - truth) <= ours["error"] for ours, truth in pairs),
    )
