"""The served instruction table: how much real code it covers, and what using it costs."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Container
from pathlib import Path

from common import BUILD, HERE, PROBECTL, Daemon, fresh_daemon, verdict

OPENS = 21
X87 = re.compile(r"f\w+( (st0?|m\d+|ax)\b|$)")


def text_of(*command: object, **environment: str) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, text=True, env={**os.environ, **environment})


def forms_in(binary: Path, scratch: Path) -> list[str]:
    text_of("objcopy", "-Obinary", "-j.text", binary, scratch / "code")
    lines = text_of(BUILD / "tests/check-generated", scratch / "code").splitlines()
    names = (line.split("\t")[1] for line in lines)
    return [name for name in names if not re.match(r"(call|ret|bl|blr)\b", name)]


def judge_coverage(forms: Container[str], scratch: Path) -> None:
    found = {
        name: forms_in(Path(text_of("cc", f"-print-file-name={name}").strip()), scratch)
        for name in ("libsqlite3.so.0", "libm.so.6")
    }
    for compiler in "gcc", "clang":
        flags = ["-O3", "-march=native", "-ffast-math", "-c", "-o", scratch / "loops.o"]
        text_of(compiler, *flags, HERE / "loops/kernels.c")
        found[f"{compiler}'s loops"] = forms_in(scratch / "loops.o", scratch)
    for what, names in found.items():
        missing = Counter(name for name in names if name not in forms)
        share = 1 - sum(missing.values()) / len(names)
        verdict(f"of {len(names)} instructions in {what}", f"{share:.2%}", "99%", share >= 0.99)
        x87 = sum(count for name, count in missing.items() if X87.match(name))
        rest = 1 - (missing.total() - x87) / (len(names) - x87)
        print(f"    {rest:.2%} without x87;", *missing.most_common(4))


def judge_lookups(daemon: Daemon, name: str) -> None:
    environment = {"PROBED_RUN_DIR": str(daemon.directory)}
    runs = [text_of(BUILD / "bench/lookup", name, **environment).split() for _ in range(OPENS)]
    first, further, few = (statistics.median(map(float, column)) for column in zip(*runs))
    verdict("open and look up", f"{first / 1e3:.0f} µs", "300 µs", first <= 300e3)
    verdict("each further lookup", f"{further:.0f} ns", "100 ns", further <= 100)
    print(f"    among 500 forms, which stay in the caches: {few:.0f} ns")
    size = (daemon.directory / "instructions").stat().st_size / 2**20
    verdict("the file", f"{size:.1f} MiB", "4 MiB", size <= 4)


def resident_mib(daemon: Daemon) -> float:
    time.sleep(3)
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def main() -> None:
    with fresh_daemon("--probes", "cpu") as daemon:
        text_of(PROBECTL, "--settled", "--run-dir", daemon.directory)
        without = resident_mib(daemon)
    with fresh_daemon("--probes", "cpu,instructions") as daemon:
        words = ["instructions", "--json", "--settled", "--run-dir", daemon.directory]
        forms = json.loads(text_of(PROBECTL, *words))["forms"]
        growth = resident_mib(daemon) - without
        verdict("growth of the idle daemon", f"{growth:.2f} MiB", "1 MiB", growth <= 1)
        judge_lookups(daemon, next(iter(forms)))
    with tempfile.TemporaryDirectory() as scratch:
        judge_coverage(forms, Path(scratch))


if __name__ == "__main__":
    main()
