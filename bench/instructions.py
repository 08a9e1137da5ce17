"""Four cold runs of the instruction table: its size, its time, and how true its costs are.

Usage: instructions.py [PUBLISHED.csv...], for uops.info's or InstLatx64's table of this chip.
"""

import itertools
import os
import re
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import published_tables
from common import once, verdict

Forms = dict[str, dict[str, Any]]

# Where the cpu group times the same instruction, on x86-64.
OVERLAP = {
    "cpu.add.i64": "add r64, r64",
    "cpu.xor.i32": "xor r32, r32",
    "cpu.mul.i64": "imul r64, r64",
    "cpu.mul.i32": "imul r32, r32",
    "cpu.shl.i64": "shl r64, 1",
    "cpu.shl_var.i64": "shlx r64, r64, r64",
    "cpu.popcnt.i64": "popcnt r64, r64",
    "cpu.clz.i64": "lzcnt r64, r64",
    "cpu.select.i64": "cmovns r64, r64",
    "cpu.store.i64": "mov m64, r64",
    **{
        f"cpu.{operation}.{lanes}": f"{mnemonic}{suffix} {register}, {register}, {register}"
        for operation, mnemonic in (("add", "vadd"), ("mul", "vmul"), ("fma", "vfmadd231"))
        for lanes, suffix, register in (
            ("f32x8", "ps", "ymm"),
            ("f64x4", "pd", "ymm"),
            ("f32x16", "ps", "zmm"),
            ("f64x8", "pd", "zmm"),
        )
    },
    "cpu.add.f32": "addss xmm, xmm",
    "cpu.div.f32": "divss xmm, xmm",
    "cpu.div.f32x8": "vdivps ymm, ymm, ymm",
    "cpu.sqrt.f32x8": "vsqrtps ymm, ymm",
    "cpu.add.i32x8": "vpaddd ymm, ymm, ymm",
    "cpu.mul.i32x8": "vpmulld ymm, ymm, ymm",
    "cpu.permute.i32x8": "vpermd ymm, ymm, ymm",
}


def cold_run() -> Forms:
    started, before = time.monotonic(), os.times()
    table = once("instructions")["instructions"]
    seconds, after = time.monotonic() - started, os.times()
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    met = table["settled"] and seconds <= 30 and cpu_s <= 15
    state = "settled" if table["settled"] else "not settled"
    figure = f"{state} in {seconds:.1f} s, {cpu_s:.1f} s of CPU"
    verdict("a cold run, table and model", figure, "30 s, 15 s", met)
    forms: Forms = table["forms"]
    return forms


def figures(form: dict[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    yield from ((name, form[name]) for name in ("latency", "rthroughput") if name in form)
    yield from ((f"{path['from']} to {path['to']}", path) for path in form["paths"])


def agree(a: dict[str, float], b: dict[str, float]) -> bool:
    return abs(a["value"] - b["value"]) <= a["error"] + b["error"] + 1e-9


def judge_repeat(first: Forms, second: Forms) -> None:
    pairs = [
        (record, dict(figures(second[name]))[label])
        for name in first.keys() & second.keys()
        for label, record in figures(first[name])
        if label in dict(figures(second[name]))
    ]
    share = statistics.mean(agree(*pair) for pair in pairs)
    verdict(f"of {len(pairs)} figures, two runs agree on", f"{share:.1%}", "98%", share >= 0.98)
    print(f"equal: {statistics.mean(a['value'] == b['value'] for a, b in pairs):.1%}")
    bounds = [a["error"] / a["value"] for a, _ in pairs if a["value"]]
    print(f"median bound: {statistics.median(bounds):.1%}")


def judge_spread(tables: list[Forms]) -> None:
    """A form that only some of the tables have counts as differing."""
    names = sorted(set().union(*tables))
    values = {
        name: [table[name]["rthroughput"]["value"] for table in tables if name in table]
        for name in names
    }
    differing = [
        name for name, row in values.items() if len(row) < len(tables) or max(row) > 1.1 * min(row)
    ]
    share = len(differing) / len(names)
    what = f"of {len(names)} throughputs in {len(tables)} tables, differ by over 10%"
    verdict(what, f"{share:.1%}", "1.5%", share <= 0.015)
    for _, name in sorted((min(values[name]) / max(values[name]), name) for name in differing)[:10]:
        print(f"    {name}:", *(f"{value:g}" for value in values[name]))


def judge_overlap(forms: Forms) -> None:
    values = once("cpu")["values"]
    results = {
        f"{key}.{kind}": agree(values[f"{key}.{kind}"], forms[name][kind])
        for key, name in OVERLAP.items()
        for kind in ("latency", "rthroughput")
        if f"{key}.{kind}" in values and kind in forms.get(name, ())
    }
    agreeing = f"{sum(results.values())} of {len(results)}"
    verdict("agree with the cpu group", agreeing, "all", all(results.values()))
    print(*(key for key, agrees in results.items() if not agrees))


def latency_matches(ours: float, ends: list[str]) -> bool:
    """A range spans a form's paths, and ours is one of them: it must be at one end."""
    if len(ends) == 1 and ends[0].startswith("≤"):
        return ours <= float(ends[0][1:])
    numbers = [float(end.lstrip("≤")) for end in ends]
    return any(abs(ours - number) <= 0.03 * number for number in numbers) or (
        ends[0].startswith("≤") and ours <= numbers[0]
    )


def class_of(name: str) -> str:
    mnemonic = re.sub(r"^\{\w+\} ", "", name).split(" r")[0].split(" ")[0]
    return mnemonic + (" (memory)" if re.search(r"\bv?m\d", name) else "")


def judge_against(tables: list[Forms], path: str) -> None:
    """The shares are over all the tables, and the examples are from the first."""
    published, is_uops = published_tables.read(path, tables[0])
    results: dict[str, list[bool]] = defaultdict(list)
    misses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    inside = []

    def note(forms: Forms, kind: str, name: str, matches: bool, theirs: object) -> None:
        results[kind].append(matches)
        if not matches and forms is tables[0]:
            ours = forms[name][kind]["value"]
            misses[kind][class_of(name)].append(f"{name}: {ours:g} against {theirs}")

    for forms, (name, row) in itertools.product(tables, published.items()):
        if not (form := forms.get(name)):
            continue
        if row.latencies and "latency" in form:
            matches = latency_matches(form["latency"]["value"], row.latencies)
            ends = [float(end.lstrip("≤")) for end in row.latencies]
            inside.append(matches or ends[0] <= form["latency"]["value"] <= ends[-1])
            note(forms, "latency", name, matches, " to ".join(row.latencies))
        if row.rthroughput:
            matches = abs(form["rthroughput"]["value"] / row.rthroughput - 1) <= 0.05
            note(forms, "rthroughput", name, matches, row.rthroughput)

    print(os.path.basename(path))
    for kind, target in zip(("latency", "rthroughput"), (0.96, 0.92) if is_uops else (0.88, 0.9)):
        share = statistics.mean(results[kind])
        what = f"{kind}, of {len(results[kind]) // len(tables)}"
        verdict(what, f"{share:.1%}", f"{target:.0%}", share >= target)
        sizes = Counter({group: len(rows) for group, rows in misses[kind].items()})
        for group, size in sizes.most_common(15):
            print(f"    {size:4} {group}, such as {misses[kind][group][0]}")
    print(f"latencies that match, or lie inside a published range: {statistics.mean(inside):.1%}")


def main() -> None:
    tables = [cold_run() for _ in range(4)]
    first, second = tables[:2]
    target = 8000 if any("zmm" in name for name in first) else 2300
    verdict("forms with a cost", f"{len(first)}", f"{target}", len(first) >= target)
    judge_repeat(first, second)
    judge_spread(tables)
    judge_overlap(first)
    for path in sys.argv[1:]:
        judge_against(tables, path)


if __name__ == "__main__":
    main()
