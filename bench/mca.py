"""llvm-mca's predictions for x86-64 machine code, with many blocks to one process."""

import re
import subprocess

MCA, MC = "llvm-mca-22", "llvm-mc-22"
ITERATIONS = 100
# ud2, which ends a block and so is never inside one.
SEPARATOR = "0x0f 0x0b"


def disassemble(blocks: list[bytes]) -> list[str]:
    """Empty for a block that LLVM cannot decode, such as data that lay among the code."""
    # Brackets keep a bad instruction from running on into the next block.
    text = "".join(f"[{' '.join(map(hex, code))}] [{SEPARATOR}]\n" for code in blocks)
    result = subprocess.run([MC, "--disassemble"], input=text, text=True, capture_output=True)
    bad_lines = set(map(int, re.findall(r"^<stdin>:(\d+):", result.stderr, re.MULTILINE)))
    texts = result.stdout.split("\tud2\n")[:-1]
    if len(texts) != len(blocks):
        raise SystemExit(f"{MC} found {len(texts)} blocks in {len(blocks)}")
    return ["" if line in bad_lines else each for line, each in enumerate(texts, 1)]


def total_cycles(texts: list[str], iterations: int, cpu: str) -> list[int | None]:
    """None for a block that llvm-mca refuses."""
    regions = "".join(f"# LLVM-MCA-BEGIN\n{text}# LLVM-MCA-END\n" for text in texts)
    words = [MCA, f"-mcpu={cpu}", f"-iterations={iterations}", "-all-views=0", "-summary-view"]
    output = subprocess.run(words, input=regions, text=True, capture_output=True).stdout
    totals: list[int | None] = list(map(int, re.findall(r"Total Cycles: +(\d+)", output)))
    if len(totals) == len(texts):
        return totals
    if len(texts) == 1:
        return [None]
    # A block that it cannot simulate ends the run there. One that it cannot parse prevents it.
    if totals:
        return totals + total_cycles(texts[len(totals) :], iterations, cpu)
    half = len(texts) // 2
    return total_cycles(texts[:half], iterations, cpu) + total_cycles(texts[half:], iterations, cpu)


def predict(blocks: list[bytes], cpu: str = "native") -> list[float | None]:
    """A long run less a short one, so that filling the pipeline does not count against it."""
    texts = disassemble(blocks)
    valid = list(filter(None, texts))  # It would skip an empty region without a word.
    shorts, longs = (total_cycles(valid, n * ITERATIONS // 2, cpu) for n in (1, 3))
    cycles = {
        text: (long - short) / ITERATIONS
        for text, short, long in zip(valid, shorts, longs)
        if short and long
    }
    return list(map(cycles.get, texts))
