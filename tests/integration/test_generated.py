"""The generated kernels of every form: each runs, and is what its name says."""

import platform
import re
import sys
from collections import Counter, namedtuple

import pytest
from cross import emulator
from harness import BUILD, ROOT, need, output

Form = namedtuple("Form", "verdict code extension name")
ILLEGAL = "an illegal instruction"
SOURCES = [
    "tests/tools/check_generated.c",
    "lib/host/linux/signal_stack.c",
    *(f"lib/base/{name}.c" for name in ("error", "file", "text")),
    *(f"lib/isa/{name}.c" for name in ("data", "filler", "guard", "instruction", "kernel")),
    *(f"lib/isa/{name}.c" for name in ("period", "recipes")),
    *(f"lib/isa/aarch64/{name}.c" for name in ("decode", "emit", "list", "repeat", "run")),
]


def check(*command):
    return [Form(*line.split("\t")) for line in output(*command).splitlines()]


@pytest.fixture(scope="module")
def aarch64(builder):
    return builder.link("aarch64", *(builder.compile("aarch64", s, "gcc") for s in SOURCES))


def disassemble(path):
    listing = output("aarch64-linux-gnu-objdump", "-Dz", "-bbinary", "-maarch64", path)
    return re.findall(r":\t[0-9a-f]{8} \t(.*)", listing)


def skeleton(text):
    """What a line of objdump's and a form's name have in common."""
    text = re.sub(r"\s*(//|;).*", "", text).replace("\t", " ").removeprefix("{taken} ")
    mnemonic, _, rest = text.partition(" ")
    rest = re.sub(
        r"\{([vz])(\d+)(\.\w+)-[vz](\d+)\.\w+\}",
        lambda m: "{" + ", ".join([m[1] + m[3]] * ((int(m[4]) - int(m[2])) % 32 + 1)) + "}",
        rest,
    )
    for pattern, word in (
        (r"#[-+\w.]+", "#imm"),
        (r"\[\d+\]", "[i]"),
        (r"0x[0-9a-f]+$", "label"),
        (r"(?<![.\w])([xwbhsdqvzp])(\d+|zr)\b", r"\1"),
        (r"\b(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)$", "cond"),
        (r"\[x, #imm\]$", "[x]"),
    ):
        rest = re.sub(pattern, word, rest)
    return f"{mnemonic} {rest}".strip()


@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_every_aarch64_kernel_runs_and_disassembles_to_its_name(aarch64, tmp_path, vector_bytes):
    forms = check(*emulator("aarch64", f"max,sve-default-vector-length={vector_bytes}"), aarch64)
    assert [form for form in forms if form.verdict not in ("ok", "excluded")] == []
    forms = [form for form in forms if form.verdict == "ok"]
    (tmp_path / "code").write_bytes(bytes.fromhex("".join(form.code for form in forms)))
    pairs = zip(forms, disassemble(tmp_path / "code"), strict=True)
    assert not [(f.name, text) for f, text in pairs if skeleton(text) != skeleton(f.name)]

    usual = {"madd x, x, x, x", "fmla v.4s, v.4s, v.4s", "sdot v.4s, v.16b, v.16b"}
    usual |= {"aese v.16b, v.16b", "ldaddal x, x, [x]", "fmla z.s, p/m, z.s, z.s"}
    assert usual | {"{taken} b.ne label", "ldr x, [x], #imm"} <= {form.name for form in forms}


def test_a_form_that_an_older_core_lacks_costs_only_itself(aarch64):
    forms = check(*emulator("aarch64", "cortex-a53"), aarch64)
    verdicts = {(form.extension, form.verdict) for form in forms if form.verdict != "excluded"}
    lacking = {extension for extension, verdict in verdicts if verdict == ILLEGAL}
    assert lacking == {"fp16", "dotprod", "i8mm", "bf16", "sha3", "lse", "rcpc", "sve"}
    assert all(verdict == "ok" for extension, verdict in verdicts if extension not in lacking)


@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6"])
def test_the_aarch64_forms_cover_the_c_library(aarch64, tmp_path, library):
    code = tmp_path / "code"
    path = f"/usr/aarch64-linux-gnu/lib/{library}"
    output("aarch64-linux-gnu-objcopy", "-Obinary", "-j.text", path, code)
    lines = output(*emulator("aarch64", "max"), aarch64, code).splitlines()
    pairs = list(zip((line.split("\t")[1] for line in lines), disassemble(code), strict=True))
    unknown = Counter(text.split()[0] for name, text in pairs if name == "?")
    assert unknown.total() < 0.01 * len(pairs), unknown

    # objdump also says mov for an add of 0 to sp, and for an orr of a constant.
    mnemonics = {(name.split()[0], text.split()[0]) for name, text in pairs if name != "?"}
    assert {pair for pair in mnemonics if pair[0] != pair[1]} <= {("add", "mov"), ("orr", "mov")}


@pytest.mark.parametrize("compiler", ["aarch64-linux-gnu-gcc", "clang --target=aarch64-linux-gnu"])
def test_the_aarch64_forms_cover_what_compilers_make_of_loops(aarch64, tmp_path, compiler):
    need(compiler.split()[0])
    code, source = tmp_path / "code", ROOT / "bench/calls/kernels.c"
    output(*compiler.split(), "-O3", "-march=armv8.2-a+sve", "-c", source, "-o", code)
    output("aarch64-linux-gnu-objcopy", "-Obinary", "-j.text", code)
    lines = output(*emulator("aarch64", "max"), aarch64, code).splitlines()
    pairs = list(zip((line.split("\t")[1] for line in lines), disassemble(code), strict=True))
    assert len(pairs) > 1000 and [text for name, text in pairs if name == "?"] == []
    mnemonics = {(name.split()[0], text.split()[0]) for name, text in pairs}
    assert {theirs for ours, theirs in mnemonics if ours != theirs} <= {"mov"}


@pytest.mark.plain_only
def test_the_aarch64_table_is_what_its_templates_give():
    need("aarch64-linux-gnu-as")
    made = output(sys.executable, "-B", ROOT / "lib/isa/aarch64/generate.py")
    assert made == (ROOT / "lib/isa/aarch64/forms.inc").read_text()


def test_every_kernel_for_this_machine_is_generated_and_runs_or_is_illegal():
    if not (BUILD / "tests/check-generated").exists():
        pytest.skip("this build generates no instructions")
    forms = check(BUILD / "tests/check-generated")
    assert [form for form in forms if form.verdict not in ("ok", "excluded", ILLEGAL)] == []
    if platform.machine() == "x86_64":
        assert {form.name for form in forms if form.verdict == "ok"} >= {
            *("imul r64, r64", "add r32, m32", "shl r64, imm8", "shl r64, cl", "push r64"),
            *("lea r64, [base+index*scale+disp]", "{taken} jz rel8", "lock xadd m64, r64"),
        }
        assert {form.name for form in forms} >= {
            *("vaddps zmm{k}, zmm, m512", "vaddps zmm{k}{z}, zmm, zmm", "vpermb zmm, zmm, zmm"),
            *("{evex} vaddps ymm, ymm, ymm", "vpscatterdd vm32z{k}, zmm", "hlt"),
        }
        # On a chip without AVX-VNNI, the plain name is for the encoding that it may have.
        [plain] = [form for form in forms if form.name == "vpdpbusd ymm, ymm, ymm"]
        [evex] = [form for form in forms if form.name == "{evex} " + plain.name]
        assert evex.extension.startswith("avx512")
        assert plain.verdict == "ok" or (plain.extension, plain.verdict) == (
            evex.extension,
            evex.verdict,
        )
