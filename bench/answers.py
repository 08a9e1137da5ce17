"""What `probectl predict` and `probectl time` say about code."""

import json
import subprocess
from pathlib import Path
from typing import Any

from common import PROBECTL

Answer = dict[str, Any]


def ask(command: str, blocks: list[bytes], *options: str) -> list[Answer]:
    text = "".join(code.hex() + "\n" for code in blocks)
    words = [PROBECTL, command, "--hex", "--json", *options]
    result = subprocess.run(words, input=text, text=True, capture_output=True)
    lines = result.stdout.splitlines()
    if len(lines) != len(blocks):
        message = f"probectl {command} gave {len(lines)} lines for {len(blocks)} blocks"
        raise SystemExit(f"{result.stderr}{message}")
    return [json.loads(line) for line in lines]


def ask_about_file(command: str, path: Path, *options: str) -> Answer:
    words = [PROBECTL, command, "--json", *options, str(path)]
    result = subprocess.run(words, text=True, capture_output=True)
    answer: Answer = json.loads(result.stdout or "{}")
    return answer


def time(blocks: list[bytes]) -> list[Answer]:
    return ask("time", blocks, "--timeout", "300")


def clean_pairs(first: list[Answer], second: list[Answer]) -> list[tuple[float, float] | None]:
    """The cycles of each block that both runs timed on an idle core."""
    pairs = [
        (a["cycles"], b["cycles"]) if a.get("noisy") is False and b.get("noisy") is False else None
        for a, b in zip(first, second)
    ]
    failed = sum("failure" in each for each in first)
    print(f"{len(pairs)} blocks: {failed} cannot run, {pairs.count(None) - failed} noisy")
    return pairs


def time_twice(blocks: list[bytes]) -> dict[bytes, float]:
    pairs = clean_pairs(time(blocks), time(blocks))
    close = sum(max(pair) <= min(pair) * 1.03 for pair in pairs if pair)
    print(f"two runs of time: {close} of {len(pairs) - pairs.count(None)} within 3%", flush=True)
    # Interference only adds time.
    return {code: min(pair) for code, pair in zip(blocks, pairs) if pair}
