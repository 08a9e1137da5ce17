"""`probectl time` on real code. What a block costs is for the benchmarks to judge."""

import platform

import pytest
from cores import answers, needs_generator
from cross import emulator
from harness import BUILD, PROBECTL, output, run

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86-64 code")

RUNNABLE = [
    "imul rax, rax",
    "mov rax, [rax]",
    "mov rcx, [rbx+rdx*8+4096]; add [rcx+24], rsi; movaps [rdi], xmm0",
    "push rax; push rbx; sub rsp, 64",
    "xor esp, esp",
    "addsd xmm0, [rip+constant]; mov [rip+counter], eax",
    "movzbl (%rdi), %edx; xorl table(,%rdx,4), %eax; addl %eax, counter",
    "mov [rip+pair+4], eax; movaps xmm0, [rip+pair]",
    "xor edx, edx; div rcx",
    "test rax, rax; jnz elsewhere; cmp rax, rbx; je elsewhere",
    "1: movups xmm0, [rsi]; movups [rdi], xmm0; add rsi, rdx; add rdi, rdx; dec ecx; jnz 1b",
    "mov ecx, 3; 1: dec ecx; jnz 1b; nop",
    "std; pushfq; popfq",
]
FAILING = {
    "imul rax, rax; ud2": "illegal instruction at byte 4",
    "nop; int3": "at byte 1",
    "xor ecx, ecx; div ecx": "at byte 2",
    "hlt": "protection fault",
    "xor eax, eax; mov rax, [rax]": "null",
    "mov eax, 60; syscall": "a system call or interrupt at byte 5",
    "call rax": "a call",
    "ret": "a return",
    "jmp rax": "an indirect jump",
    "1: jmp 1b": "endless loop",
    "1: xor eax, eax; jz 1b; nop": "endless loop",
    ".byte 0x90, 0x06": "no known x86_64 instruction starts at byte 1",
    "frobnicate rax": "no such instruction",
}


def regions(blocks):
    return "".join(f"# LLVM-MCA-BEGIN\n{block}\n# LLVM-MCA-END\n" for block in blocks)


@x86
@needs_generator
def test_blocks_run_without_set_up_and_each_failure_costs_only_its_own(daemon):
    blocks = [*RUNNABLE[:2], *FAILING, *RUNNABLE[2:]]
    found = answers("time", regions(blocks), "--timeout", "3", env=daemon.env_for_traps())
    for block, answer in zip(blocks, found, strict=True):
        if block in FAILING:
            assert FAILING[block] in answer["failure"], block
        else:
            assert answer.keys() == {"cycles", "error", "noisy", "cases"}, (block, answer)
            assert answer["cycles"] > 0 and answer["error"] > 0


@x86
@needs_generator
def test_more_blocks_than_a_batch_keep_their_order(daemon):
    lines = ["0f0b" if i % 7 == 0 else "480fafc0" for i in range(300)]
    env = daemon.env_for_traps()
    found = answers("time", "\n".join(lines), "--hex", "--timeout", "1", env=env)
    assert ["failure" in each for each in found] == [line == "0f0b" for line in lines]


@x86
@needs_generator
def test_with_no_time_to_wait_a_cost_is_marked_noisy(daemon):
    env = daemon.env_for_traps()
    result = run(PROBECTL, "time", "--timeout", "0", input="imul rax, rax", env=env)
    assert result.stdout.startswith("~") and "not idle" in result.stderr


@x86
@needs_generator
def test_a_case_that_stands_out_is_named_and_the_error_reaches_it(daemon):
    # The inner loop runs once if xmm2 was zeroed, and otherwise 256 times.
    code = "cvtsi2sd xmm1, rax; movq rcx, xmm2; shr rcx, 54; inc ecx; 1: dec ecx; jnz 1b; nop"
    when = "its vector registers were zeroed before it"
    env = daemon.env_for_traps()
    [answer] = answers("time", code, "--timeout", "1", env=env)
    cases = {case["when"]: case["cycles"] for case in answer["cases"]}
    assert answer["error"] >= abs(answer["cycles"] - cases[when])
    assert f" if {when}\n" in output(PROBECTL, "time", "--timeout", "1", input=code, env=env)


@needs_generator
def test_the_fillers_and_the_vocabulary_name_this_machines_forms():
    assert output(BUILD / "tests/check-blocks") == ""


AARCH64_SOURCES = [
    "tests/tools/check_blocks.c",
    *(f"lib/base/{name}.c" for name in ("error", "file", "hex", "text")),
    *(f"lib/isa/{name}.c" for name in ("block", "data", "guard", "instruction", "no_zydis")),
    *(f"lib/isa/aarch64/{name}.c" for name in ("decode", "emit", "list", "repeat", "run")),
    *(f"lib/learn/{name}.c" for name in ("body", "choices", "loops", "observation", "trials")),
    *(f"lib/run/{name}.c" for name in ("cases", "footprint", "layout", "pages", "rehearsal")),
    *(f"lib/table/{name}.c" for name in ("cost", "form_builder", "form_table", "model")),
    *(f"lib/timing/{name}.c" for name in ("counter/aarch64", "estimate", "tick")),
    "lib/host/linux/signal_stack.c",
    "lib/isa/trace.c",
    "lib/learn/vocabulary/aarch64.c",
]


def test_aarch64_blocks_trials_and_loops_run_under_emulation(builder):
    objects = (builder.compile("aarch64", source, "gcc") for source in AARCH64_SOURCES)
    command = [*emulator("aarch64", "max"), builder.link("aarch64", *objects)]
    blocks = {
        "007c019b": "ok",  # mul x0, x0, x1
        "000040f9": "ok",  # ldr x0, [x0]
        "fd7bbfa9": "ok",  # stp x29, x30, [sp, #-16]!
        "2004c13c 420400f1 c1ffff54": "ok",  # ldr q0, [x1], #16; subs x2, x2, #1; b.ne
        "007c019b c0035fd6": "a return at byte 4 would leave the block",
        "00000014": "an endless loop: no branch leads out of it",
    }
    assert output(*command, *blocks).splitlines() == list(blocks.values())
