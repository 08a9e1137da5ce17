"""Reads uops.info's and InstLatx64's tables, as CSV, under probed's names for the forms."""

import csv
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass


@dataclass
class Published:
    latencies: list[str]  # none, one, or the ends of a range; each may start with ≤
    rthroughput: float | None


def uops_operand(word: str) -> str:
    word = re.sub(r"^i(\d+)$", r"imm\1", word).replace("r8l", "r8")
    return re.sub(r"^(m\d+)_1to(\d+)$", r"\1bcst{1to\2}", word)


def uops_names(text: str, extension: str) -> Iterator[str]:
    """Candidates, the likeliest first: their table does not tell a write mask from an operand."""
    head, _, rest = text.lower().partition(" (")
    mnemonic, *suffixes = head.split("_")
    operands = [uops_operand(word) for word in rest.rstrip(")").split(", ") if word]
    if {"repe", "repne", "norex", "r4"} & set(suffixes) or mnemonic == "lea":
        return
    if vsib := next((word for word in operands if word.startswith("vsib_")), None):
        bits = 64 if re.search(r"(gather|scatter)q", mnemonic) else 32
        operands[operands.index(vsib)] = f"vm{bits}{vsib[5]}"
    operands += [f"{{{word}}}" for word in ("er", "sae") if word in suffixes]
    variants = [operands]
    if extension == "AVX512EVEX" and operands[1:2] == ["k"]:
        mask = "{k}{z}" if "z" in suffixes else "{k}"
        variants.insert(0, [operands[0] + mask, *operands[2:]])
    prefixes = ["lock "] if "lock" in suffixes else [""]
    if extension == "AVX512EVEX":
        prefixes = ["{evex} ", ""]
    for prefix in prefixes:
        for variant in variants:
            name = f"{prefix}{mnemonic} {', '.join(variant)}".strip()
            yield name
            yield re.sub(r"\{1to\d+\}", "", name)


def instlat_names(text: str, extension: str) -> Iterator[str]:
    """Rows that name one register twice, or that mix instructions, match no form."""
    name = re.sub(r"\s*,\s*", ", ", text.lower()).replace("im8", "imm8")
    registers = re.findall(r"\b(?:[xyz]mm\d|r\d_\d+)\b", name)
    if len(set(registers)) < len(registers):
        return
    name = re.sub(r"\b([xyz]mm)\d\b", r"\1", re.sub(r"\br\d_(\d+)\b", r"r\1", name))
    yield re.sub(r"\[(m\d+)\]", r"\1", name)


def read(path: str, forms: Container[str]) -> tuple[dict[str, Published], bool]:
    """The rows whose forms probed has, and whether the table is uops.info's."""
    table: dict[str, Published] = {}
    with open(path, newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file)
        is_uops = "ports" in (rows.fieldnames or ())
        for row in rows:
            names = (uops_names if is_uops else instlat_names)(row["form"], row["extension"])
            if name := next((name for name in names if name in forms), None):
                latencies = [end for end in row["latency"].strip("[]").split(";") if end]
                rthroughput = float(row["rthroughput"]) if row["rthroughput"] else None
                table.setdefault(name, Published(latencies, rthroughput))
    return table, is_uops
