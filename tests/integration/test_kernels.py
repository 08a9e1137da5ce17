"""The kernels of every ISA: their results, under emulation, and their loops, by disassembly."""

import functools
import os
import platform
import re
from collections import Counter, namedtuple

import pytest
from cross import CPU, emulator, flags
from harness import ROOT, need, output, run

ARCHES = ["x86_64", "aarch64", "riscv64"]
PLAINEST = {"x86_64": "qemu64", "aarch64": "cortex-a53", "riscv64": "rv64,v=false"}

Kernel = namedtuple("Kernel", "symbol name shape steps instructions verdict")
Instruction = namedtuple("Instruction", "address mnemonic target")


@functools.cache
def check(*command, hwprobe=None):
    """Runs check_ops, and returns its kernels once none has proved wrong."""
    env = {name: value for name, value in os.environ.items() if name != "FAKE_HWPROBE"}
    if hwprobe is not None:
        env["FAKE_HWPROBE"] = hex(hwprobe)
    result = run(*command, env=env)
    assert [line for line in result.stdout.splitlines() if line.endswith(" wrong")] == []
    assert result.returncode == 0, result.stderr
    rows = map(str.split, result.stdout.splitlines())
    return [Kernel(*row[:3], int(row[3]), int(row[4]), row[5]) for row in rows]


def features(kernels, verdict):
    """A symbol is op_operation_lane_REGISTERS_FEATURE_shape."""
    symbols = (kernel.symbol for kernel in kernels if kernel.verdict == verdict)
    return {re.search(r"_[A-Z][A-Z0-9]*_([A-Z0-9_]+)_", symbol)[1] for symbol in symbols}


def names(kernels):
    return {kernel.name for kernel in kernels if kernel.verdict == "ok"}


def rvv(bits):
    return f"rv64,v=true,vlen={bits},elen=64,vext_spec=v1.0"


def sve(size_bytes):
    return f"max,sve-default-vector-length={size_bytes}"


NEON = "ATOMICS FP16 DOTPROD BF16"
SVE = f"{NEON} SVE SVE_BF16 SVE_BITPERM"
ZBA, ZBB, ZVFH = 1 << 3, 1 << 4, 1 << 30
SIGN_EXTENDED = 0xFFFFFFFF80000000

# The CPU, what hwprobe says, the features that must run (and no others), and the f32 lanes.
MACHINES = [
    ("x86_64", "qemu64", None, "", 4),
    ("x86_64", "Nehalem", None, "SSE4_1 POPCNT", 4),
    ("x86_64", "max", None, "SSE4_1 POPCNT LZCNT BMI2 AVX FMA AVX2", 8),
    ("x86_64", "max,-xsave", None, "SSE4_1 POPCNT LZCNT BMI2", 4),
    ("aarch64", "cortex-a53", None, "", 4),
    ("aarch64", "neoverse-n1", None, "ATOMICS FP16 DOTPROD", 4),
    ("aarch64", "a64fx", None, "ATOMICS FP16 SVE", 16),
    ("aarch64", "max,sve=off", None, NEON, 4),
    ("aarch64", sve(32), None, SVE, 8),
    ("aarch64", sve(256), None, SVE, 64),
    ("riscv64", "rv64,v=false,zba=false,zbb=false", None, "", 0),
    ("riscv64", "rv64,v=false", ZBB | ZVFH, "ZBB", 0),
    ("riscv64", "rv64,v=false", ZBA | SIGN_EXTENDED, "ZBA", 0),
    ("riscv64", rvv(128), None, "V", 4),
    ("riscv64", rvv(1024), ZBA | ZBB, "ZBA ZBB V", 32),
]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("arch, cpu, hwprobe, expected, lanes", MACHINES)
def test_runs_what_the_cpu_has(builder, compiler, arch, cpu, hwprobe, expected, lanes):
    program = builder.check_ops(arch, compiler=compiler)
    kernels = check(*emulator(arch, cpu), program, hwprobe=hwprobe)
    assert features(kernels, "ok") - {"LONG_NOPS"} == {"BASE", *expected.split()}
    assert not features(kernels, "ok") & features(kernels, "unusable")
    widths = [int(name[8:]) for name in names(kernels) if name.startswith("add.f32x")]
    assert max(widths, default=0) == lanes


def test_native_kernels_are_right(builder):
    if platform.system() != "Linux" or platform.machine() not in ARCHES:
        pytest.skip("this machine has no table")
    assert "BASE" in features(check(builder.check_ops(platform.machine())), "ok")


def test_avx2_has_a_hundred_ops(builder):
    assert len(names(check(*emulator("x86_64", "max"), builder.check_ops("x86_64")))) >= 100


@pytest.mark.parametrize("arch", ARCHES)
def test_every_baseline_has_the_common_keys(builder, arch):
    integer = "add and or xor shl shr sar shl_var rotate mul mulh div load store store_forward"
    integer += " atomic_add atomic_cas"
    real = "add mul div sqrt min max cvt_int mul_denormal"
    common = {"nop", "spin_hint", "indirect_call", "cvt_narrow.f64"}
    common |= {f"{name}.{lane}" for name in integer.split() for lane in ("i32", "i64")}
    common |= {f"{name}.{lane}" for name in real.split() for lane in ("f32", "f64")}
    assert common <= names(check(*emulator(arch, PLAINEST[arch]), builder.check_ops(arch)))


def test_aarch64_assembles_for_mach_o(tmp_path):
    need("clang", "aarch64-linux-gnu-gcc")
    # With no SDK to hand, the headers are Linux's.
    source = tmp_path / "aarch64.i"
    output("clang", "--target=aarch64-linux-gnu", *flags("aarch64"), "-E",
           ROOT / CPU / "ops/aarch64.c", "-o", source)
    output("clang", "--target=arm64-apple-macos", "-O2", "-Werror=inline-asm", "-c", source,
           "-o", tmp_path / "aarch64.o")


@functools.cache
def disassemble(arch, program):
    """Each function's instructions."""
    need(f"{arch}-linux-gnu-objdump")
    text = output(f"{arch}-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    functions = {}
    for symbol, body in re.findall(r"<((?:op|scalar)_\w+)>:\n(.*?)\n$", text, re.S | re.M):
        functions[symbol] = []
        for address, mnemonic, rest in re.findall(r"^ *(\w+):\t(\S+)(.*)", body, re.MULTILINE):
            target = re.search(r"([0-9a-f]+) <", rest) if is_branch(mnemonic) else None
            functions[symbol].append(
                Instruction(int(address, 16), mnemonic, target and int(target[1], 16)))
    # Of two identical functions, gcc turns one into a jump to the other.
    starts = {function[0].address: function for function in functions.values()}
    return {symbol: starts.get(body[0].target, body) for symbol, body in functions.items()}


def is_conditional(mnemonic):
    return re.fullmatch(r"j(?!mp|al|r$)\w+|b\.\w+|[ct]bn?z|b(eq|ne|[lg][te])[uz]?", mnemonic)


def is_branch(mnemonic):
    return mnemonic in ("jmp", "b", "j") or is_conditional(mnemonic)


def loop_of(function):
    """The longest stretch that a branch goes back over."""
    back = [each for each in function if each.target and each.target <= each.address]
    last = max(back, key=lambda each: each.address - each.target)
    return [each for each in function if last.target <= each.address <= last.address]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("arch, overhead", [("x86_64", 2), ("aarch64", 2), ("riscv64", 3)])
def test_loops_hold_their_steps_and_nothing_else(builder, compiler, arch, overhead):
    program = builder.check_ops(arch, compiler=compiler)
    kernels = check(*emulator(arch, PLAINEST[arch]), program)
    functions = disassemble(arch, program)
    assert {kernel.verdict for kernel in kernels} == {"ok", "unusable"}
    found = {kernel.symbol: len(loop_of(functions[kernel.symbol])) for kernel in kernels}
    assert found == {each.symbol: each.steps * each.instructions + overhead for each in kernels}


# x86 may double a number by adding it to itself.
PORTABLE_MNEMONICS = {
    "add.i64": {"add", "lea"},
    "mul.i64": {"imul", "mul"},
    "shl.i64": {"shl", "lsl", "sll", "slli", "add", "lea"},
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("arch", ARCHES)
def test_portable_kernels_keep_every_step(builder, compiler, arch):
    program = builder.check_ops(arch, "portable", compiler)
    kernels = check(*emulator(arch, PLAINEST[arch]), program)
    assert names(kernels) == PORTABLE_MNEMONICS.keys()
    for kernel in kernels:
        loop = loop_of(disassemble(arch, program)[kernel.symbol])
        counts = Counter(each.mnemonic for each in loop)
        steps = sum(counts[mnemonic] for mnemonic in PORTABLE_MNEMONICS[kernel.name])
        # The loop's own counter may be an add too.
        spare = 0 if kernel.name == "mul.i64" else 1
        assert kernel.steps <= steps <= kernel.steps + spare, (kernel.symbol, counts)


@pytest.mark.parametrize("arch", ARCHES)
def test_portable_chains_stay_in_registers(builder, arch):
    program = builder.check_ops(arch, "portable")
    for kernel in check(*emulator(arch, PLAINEST[arch]), program):
        assert len(loop_of(disassemble(arch, program)[kernel.symbol])) <= kernel.steps + 3


@pytest.mark.parametrize("arch", ARCHES)
def test_branch_kernel_keeps_its_branches(builder, arch):
    loop = loop_of(disassemble(arch, builder.check_ops(arch, "portable"))["scalar_branches"])
    # And the loop's, which a compiler may copy into both arms of the last branch.
    assert sum(bool(is_conditional(each.mnemonic)) for each in loop) in (32 + 1, 32 + 2)


@pytest.mark.parametrize("arch", ARCHES)
def test_calibration_loop_is_its_adds_and_little_else(builder, arch):
    loop = loop_of(disassemble(arch, builder.check_ops(arch, "portable"))["scalar_chain"])
    assert 128 <= sum(each.mnemonic == "add" for each in loop) <= len(loop) <= 128 + 3


@pytest.mark.parametrize("arch, counter", [("aarch64", "cntvct_el0"), ("riscv64", "rdtime")])
def test_hardware_counter_is_chosen_and_advances(builder, arch, counter):
    sources = ["tests/tools/check_tick.c", f"lib/timing/counter/{arch}.c", "lib/timing/tick.c",
               "lib/timing/estimate.c"]
    program = builder.link(arch, *(builder.compile(arch, source, "gcc") for source in sources))
    assert output(*emulator(arch, PLAINEST[arch]), program).strip() == counter
