"""Real runs of the assembly loops, such as those in tests/fixtures/loops/.

Each is in Intel syntax and counts down r15, with a buffer in r14 and other registers zero. A file
with no label is repeated in a loop. Comments say more: `# setup:` runs before the loop, `# fill:`
names what the buffer holds, and `# trips:` is the count.
"""

import array
import random
import re
import statistics
from functools import partial
from pathlib import Path

from common import HERE
from stopwatch import Buffer, Call, Stopwatch, address_of, build_library, pairs_of

FOLDER = HERE.parent / "tests/fixtures/loops"
RUN_S = 5
BUFFER_BYTES, DEFAULT_TRIPS = 32 * 1024, 1024
FILLS = {
    "zero": bytes(BUFFER_BYTES),
    "rand": random.Random(1).randbytes(BUFFER_BYTES),
    "f64": array.array("d", [1.5] * (BUFFER_BYTES // 8)).tobytes(),
}
FUNCTION = """
.intel_syntax noprefix
.globl run
run:
.irp name, rbx, rbp, r12, r13, r14, r15
    push \\name
.endr
    mov r15, rdi
    mov r14, rsi
.irp name, eax, ebx, ecx, edx, esi, edi, ebp, r8d, r9d, r10d, r11d, r12d, r13d
    xor \\name, \\name
.endr
    vzeroall
    {setup}
.p2align 6
{loop}
    vzeroupper
.irp name, r15, r14, r13, r12, rbp, rbx
    pop \\name
.endr
    ret
{variables}
.section .note.GNU-stack, "", @progbits
"""


def function_of(text: str, setup: str) -> str:
    has_label = re.search(r"^\w+:", text, re.MULTILINE)
    loop = text if has_label else f"top:\n{text}\ndec r15\njnz top"
    variables = "\n".join(f".lcomm {name}, 64" for name in set(re.findall(r"rip\+(\w+)", text)))
    return FUNCTION.format(setup=setup, loop=loop, variables=variables)


def call_of(function: int, buffer: Buffer, trips: int) -> Call:
    return Call(function, (trips, buffer.address), 1)


def time_files(files: list[Path], stopwatch: Stopwatch, directory: Path) -> dict[Path, float]:
    """The cycles of a trip, for each file that could be measured."""
    buffers, pairs = {}, {}
    for path in files:
        text = path.read_text()
        options = dict(re.findall(r"^# (setup|fill|trips): (.*)", text, re.MULTILINE))
        source = directory / path.name
        source.write_text(function_of(text, options.get("setup", "")))
        function = address_of(build_library(source.with_suffix(".so"), "gcc", source), "run")
        buffers[path] = Buffer(FILLS[options.get("fill", "zero")])
        trips = int(options.get("trips", DEFAULT_TRIPS))
        pairs[path] = pairs_of(partial(call_of, function, buffers[path]), trips)
    measured = stopwatch.measure_each(pairs, RUN_S)
    return {path: statistics.mean(each) for path, each in measured.items() if each}
