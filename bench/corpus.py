"""Cuts x86-64 basic blocks and innermost loops out of binaries."""

import itertools
import random
import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

INSTRUCTION = re.compile(r" *([0-9a-f]+):\t([0-9a-f ]+)\t(.+)")
ENDS_BLOCK = re.compile(r"((bnd|notrack|repz) )?(j|call|ret|loop|syscall|int|hlt|ud2|\(bad\))")
PADDING = re.compile(r"(data16 |cs )*(nop|xchg +%ax,%ax|endbr)")
FEWEST, MOST = 2, 64


class Line(NamedTuple):
    address: int
    code: bytes
    text: str


class Block(NamedTuple):
    code: bytes
    length: int
    is_vector: bool
    is_loop: bool


def disassemble(binary: str) -> list[Line]:
    words = ["objdump", "-d", "-j.text", "--insn-width=15", binary]
    text = subprocess.check_output(words, text=True)
    found = filter(None, map(INSTRUCTION.match, text.splitlines()))
    return [Line(int(each[1], 16), bytes.fromhex(each[2]), each[3]) for each in found]


def symbols_of(binary: str) -> dict[str, int]:
    text = subprocess.check_output(["nm", "--dynamic", "--defined-only", binary], text=True)
    return {name: int(address, 16) for address, _, name in map(str.split, text.splitlines())}


def target_of(line: Line) -> int | None:
    found = re.match(r"j\w+ +(?:0x)?([0-9a-f]+)\b", line.text)
    return int(found[1], 16) if found else None


def runs_of(lines: list[Line]) -> Iterator[list[Line]]:
    """Each ends before a label or a branch, or with a conditional branch to its own start."""
    targets = set(map(target_of, lines))
    run: list[Line] = []
    for line in lines:
        if line.address in targets:
            yield run
            run = []
        if ENDS_BLOCK.match(line.text) or PADDING.match(line.text):
            loops = run and target_of(line) == run[0].address and not line.text.startswith("jmp")
            yield run + [line] if loops else run
            run = []
        else:
            run.append(line)


def blocks_of(binary: str) -> set[Block]:
    return {
        Block(
            b"".join(line.code for line in run),
            len(run),
            any(re.search(r"%[xyz]mm", line.text) for line in run),
            run[-1].text.startswith("j"),
        )
        for run in runs_of(disassemble(binary))
        if FEWEST <= len(run) <= MOST
    }


def sample_straight(binaries: list[str], count: int) -> list[Block]:
    """As many from each binary, and half of them with vector registers where it has enough."""
    generator = random.Random(1)
    chosen: list[Block] = []
    share = -(-count // len(binaries))
    for binary in binaries:
        blocks = sorted(block for block in blocks_of(binary) if not block.is_loop)
        generator.shuffle(blocks)
        vector = [block for block in blocks if block.is_vector][: share // 2]
        chosen += vector + [block for block in blocks if not block.is_vector][: share - len(vector)]
    return chosen


def sample_loops(binaries: list[str], count: int) -> dict[bytes, str]:
    """Distinct loops and where each is from, taken from each binary in turn while it has any."""
    generator = random.Random(1)
    piles = [
        sorted((block.code, binary) for block in blocks_of(binary) if block.is_loop)
        for binary in binaries
    ]
    for pile in piles:
        generator.shuffle(pile)
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*piles))
    return dict(itertools.islice(dict(filter(None, in_turn)).items(), count))
