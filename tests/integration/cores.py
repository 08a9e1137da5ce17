"""Made-up cores, as tables with a model, whose predictions can be worked out by hand."""

import json
import re

import pytest
from harness import BUILD, PROBECTL, ROOT, output, run
from tables import form, table

needs_generator = pytest.mark.skipif(
    not (BUILD / "tests/check-generated").exists(), reason="this build generates no instructions"
)

# As MODEL_REVISION: the rows, and the demands that are kept for the uses of resources.
ROWS = "".join(path.read_text() for path in (ROOT / "lib/table").glob("*.def"))
REVISION = len(re.findall(r"^(RESOURCE|PARAMETER|DEMAND)\(", ROWS, re.MULTILINE)) + 32

SLOT = 0.25
MODEL = {
    "issue.rthroughput": SLOT,
    "alu.rthroughput": 0.333,
    "multiply.rthroughput": 1,
    "load.rthroughput": 0.5,
    "store.rthroughput": 1,
    "fetch": 2,
    "loop_rounds_up": 1,
    "fused_compare": 1,
    "stack_sync_slots": 1,
    "stack_sync_latency": 1,
    "load_latency": 5,
    "pointer_load_latency": 4,
    "forward_whole_latency": 6,
    "forward_part_latency": 7,
    "forward_failure_latency": 15,
}


def modelled(latency, *paths, idiom=None, **uses):
    uses = {"issue": SLOT, **uses}
    return form(max(uses.values()), latency, paths, uses=uses, idiom_rthroughput=idiom)


def both(latency, first="op1", second="op2"):
    return latency, f"{first}>op1:{latency}", f"{second}>op1:{latency}"


X86 = {
    "add r64, r64": modelled(*both(1), alu=0.333),
    "add r64, imm8": modelled(1, "op1>op1:1", alu=0.333),
    "cmp r64, r64": modelled(1, alu=0.333),
    "xor r32, r32": modelled(*both(1), alu=0.333, idiom=SLOT),
    "imul r64, r64": modelled(*both(3), alu=0.333, multiply=1),
    "imul r64, r64, imm8": modelled(3, "op2>op1:3", alu=0.333, multiply=1),
    "shl r64, cl": modelled(*both(1), "flags>op1:0", "flags>flags:0", alu=0.333),
    "mov r64, r64": modelled(0, "op2>op1:0"),
    "mov r64, imm64": modelled(None, alu=0.333),
    "mov r64, m64": modelled(None, "address>op1:5", load=0.5),
    "mov r32, m32": modelled(None, "address>op1:5", load=0.5),
    "mov m64, r64": modelled(None, "op2>memory:7", store=1),
    "mov m32, r32": modelled(None, "op2>memory:7", store=1),
    "pop r64": modelled(None, load=0.5),
    "{taken} jnz rel8": modelled(None),
    "mov r32, imm32": modelled(None, alu=0.333),
    "bsf r64, r64": modelled(*both(3), multiply=1),
    "popcnt r64, r64": modelled(*both(3), multiply=1),
    "lzcnt r64, r64": modelled(3, "op1>op1:1", "op2>op1:3", multiply=1),
    "rep movsb": form(20, uses={"issue": 2}),
    "mulps xmm, xmm": modelled(*both(4), float_multiply=0.5),
    "paddd xmm, xmm": modelled(*both(1), vector=0.333),
    "movaps xmm, xmm": modelled(0, "op2>op1:0"),
    "xorps xmm, xmm": modelled(*both(1), vector=0.333, idiom=SLOT),
    "cvtsi2sd xmm, r64": modelled(*both(4), convert=1),
    "vpaddd ymm, ymm, ymm": modelled(*both(1, "op2", "op3"), vector=0.333),
    "vzeroupper": modelled(None),
}
AARCH64 = {
    "add x, x, x": modelled(*both(1, "op2", "op3"), alu=0.333),
    "mul x, x, x": modelled(*both(4, "op2", "op3"), alu=0.333, multiply=1),
    "cmp x, x": modelled(1, alu=0.333),
    "ldr x, [x, #imm]": modelled(None, "address>op1:5", load=0.5),
    "ldr x, [x], #imm": modelled(None, "address>op1:5", "address>address:1", load=0.5),
    "ldr x, [x, #imm]!": modelled(None, "address>op1:5", "address>address:1", load=0.5),
    "str x, [x], #imm": modelled(None, "op1>memory:7", "address>address:1", store=1),
    "str x, [x, #imm]": modelled(None, "op1>memory:7", store=1),
    "{taken} b.ne label": modelled(None),
}


def core(arch, forms, **changes):
    model = {"measured_at": 1e9, "values": {**MODEL, **changes}}
    return table(forms, machine={"arch": arch}, model=model)


def pin(path, content):
    path.with_suffix(".json").write_text(json.dumps(content))
    output(BUILD / "tests/make-table", path, path.with_suffix(".json"))
    return path


def answers(command, text, *options, **choices):
    """One for each block. The exit status has to say whether any failed."""
    result = run(PROBECTL, command, "--json", *options, input=text, **choices)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert lines and result.returncode == any("failure" in line for line in lines), result.stderr
    return lines
