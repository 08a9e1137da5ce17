"""llvm-mca's predictions for x86-64 machine code, with many blocks to one process."""

import re
import subprocess

MCA, MC = "llvm-mca-22", "llvm-mc-22"
ITERATIONS = 100
# ud2, which ends a block and so is never inside one.
SEPARATOR = b"\x0f\x0b"


def disassemble(blocks: list[bytes]) -> list[str]:
    text = "\n".join(" ".join(map(hex, code + SEPARATOR)) for code in blocks)
    output = subprocess.check_output([MC, "--disassemble"], input=text, text=True)
    texts = output.split("\tud2\n")[:-1]
    if len(texts) != len(blocks):
        raise SystemExit(f"{MC} found {len(texts)} blocks in {len(blocks)}")
    return texts


def total_cycles(texts: list[str], iterations: int) -> list[int | None]:
    """None for a block that llvm-mca refuses."""
    regions = "".join(f"# LLVM-MCA-BEGIN\n{text}# LLVM-MCA-END\n" for text in texts)
    words = [MCA, "-mcpu=native", f"-iterations={iterations}", "-all-views=0", "-summary-view"]
    output = subprocess.run(words, input=regions, text=True, capture_output=True).stdout
    totals = re.findall(r"Total Cycles: +(\d+)", output)
    if len(totals) == len(texts):
        return list(map(int, totals))
    if len(texts) == 1:
        return [None]
    half = len(texts) // 2  # One refused block ends the whole run.
    return total_cycles(texts[:half], iterations) + total_cycles(texts[half:], iterations)


def predict(blocks: list[bytes]) -> list[float | None]:
    """A long run less a short one, so that filling the pipeline does not count against it."""
    texts = disassemble(blocks)
    shorts, longs = (total_cycles(texts, n * ITERATIONS) for n in (1, 3))
    return [
        (long - short) / (2 * ITERATIONS) if short and long else None
        for short, long in zip(shorts, longs)
    ]
