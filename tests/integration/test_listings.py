"""Code as people have it: listings, other assemblers' dialects, slips, and whole programs."""

import os
import platform
import shutil

import pytest
from cores import AARCH64, X86, answers, core, needs_generator, pin
from harness import PROBECTL, linux_only, need, output, run

pytestmark = [
    needs_generator,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="decodes x86-64"),
    linux_only("reads ELF"),
]

LOOP = "top: imul rax, rbx\nadd rax, rcx\ncmp rdi, rsi\njnz top\n"  # 4 cycles
SOURCE = """\
namespace text {
long hash(const long *p, long n) {
    long h = 0;
    for (long i = 0; i < n; i++)
        h = h * n + p[i];
    return h;
}
}
extern "C" void clip(int *p, long rows, long n, volatile int *hits) {
    for (long r = 0; r < rows; r++)
        for (long i = 0; i < n; i++)
            if (p[i] > r)
                *hits = *hits * *hits * *hits;
}
int main() {}
"""


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    return pin(tmp_path_factory.mktemp("x86") / "table", core("x86_64", X86))


def predict(table, text, *options, **choices):
    return answers("predict", text, "--profile", table, *options, **choices)


def refusal(table, text, *options):
    result = run(PROBECTL, "predict", "--profile", table, *options, input=text)
    assert result.returncode == 1 and result.stdout == ""
    return result.stderr


def build(folder, *options, compiler="g++"):
    need(compiler)
    (folder / "loops.cc").write_text(SOURCE)
    output(compiler, "-O1", "-g", *options, "loops.cc", "-o", "built", cwd=folder)
    return folder / "built"


@pytest.mark.parametrize(
    "text",
    [
        "imul rax, rbx /* see http://example.org/#1 */; add rax, rcx",
        ".p2align 4; imul rax, rbx; add rax, rcx",
        'imul rax, rbx\nadd rax, rcx\n.section .rodata\n.string "%d\\n"',
        "imul rax, rbx ; loop counter\nadd rax, rcx ; and its sum",
        "imul\u00a0rax,\u00a0rbx\r\nadd rax, rcx",
        '.section .ltext,"ax",@progbits\nimul rax, rbx\nadd rax, rcx',
        "$LL4@f:\n" + LOOP.replace("top: ", "").replace("top", "SHORT $LL4@f"),
        "std::f<int>(char const*, long):\n" + LOOP + "ret\n.LC0:\n.long 1\n.long 2",
        "cpuid\n# OSACA-BEGIN\nimul rax, rbx\nadd rax, rcx\n# OSACA-END\ncpuid",
        "mov ebx, 111\n.byte 100, 103, 144\n" + LOOP + "mov ebx, 222\n.byte 100, 103, 144\ncpuid",
        # objdump, whose text is wrong here to show that its bytes count
        "0000000000001000 <f>:\n 1000:\t48 0f af c3 \tnop\n 1004:\t48 01 c8 \tnop\n"
        " 1007:\t75 f7 \tjne 1000 <f>\n",
        "Dump of assembler code for function f:\n   0x0000000000401000 <+0>:\timul   %rbx,%rax\n"
        "=> 0x0000000000401004 <+4>:\tadd    %rcx,%rax\n"
        "   0x0000000000401007 <+7>:\tjne    0x401000 <f>\nEnd of assembler dump.\n",
        "   10.00 :   1000:   imul   %rbx,%rax\n   80.00 :   1004:   add    %rcx,%rax\n"
        "   10.00 :   1007:   jne    1000 <f>\n",
        " Samples |\n : 5  0000000000001000 <f>:\n 0 :  1000:  imul %rbx,%rax\n : 7  h += p[i];\n"
        " 9 :  1004:  add %rcx,%rax\n 1 :  1007:  jne 1000 <f>\n",
        "TEXT main.f(SB) /f.go\n  f.go:3\t\t0x45d0\t\t480fafc3\t\tIMULQ BX, AX\n"
        "  f.go:3\t\t0x45d4\t\t4801c8\t\tADDQ CX, AX\n  f.go:2\t\t0x45d7\t\t75f7\t\tJNE 0x45d0\n",
    ],
)
def test_every_instruction_is_read_and_no_other(x86, text):
    (answer,) = predict(x86, text)
    assert (answer["cycles"], answer["unknown"]) == (4, [])


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("imul rax, rbx; addd rax, rcx", [], "addd"),
        ("imul rax, rxb", [], '"rxb" is no register'),
        ("imul rax, rbx\n# LLVM-MCA-END\nadd rax, rcx", [], "line 2"),
        ("%rep 4\nimul rax, rbx\n%endrep", [], "NASM's macros"),
        ("G_M1_IG02:\nmov rax, gword ptr [rcx+08H]", [], ".NET's listings"),
        ("add rax, [rdi+rxc*8]", [], '"rxc" is no register'),
        ("imul %rbx, %rax\nadd rax, %rbx", [], 'line 2: "rax"'),
        ("pushl %ebp\nincl %eax", [], "32-bit code"),
        ("0:\t47 \tinc %edi\n1:\t0f af c7 \timul %edi,%eax", [], "32-bit code"),
        ("a.o:     file format elf32-i386\n0:\t01 c8 \tadd %ecx,%eax", [], "of elf32-i386"),
        ("a.o:     file format elf64-x86-64\n<f>:\n\t48 01 c8 \tadd", [], "--no-addresses"),
        ("0x1004 <+4>:\tjne 0x1000 <f>\n0x1000 <+0>:\timul %rbx,%rax", [], "/m changes"),
        ("Samples: 1K of event 'cpu-clock'\n 10:  add %rcx,%rax", [], "annotate --stdio"),
        (".section __TEXT,__text,regular\n.macosx_version_min 10, 4", [], "macOS"),
        (".data\nimul rax, rbx", [], "not executable"),
        ("00000000  48 0f af c0  |H...|\n00000004\n", ["--hex"], "offsets"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(x86, text, options, message):
    assert message in refusal(x86, text, *options)


@pytest.mark.parametrize(
    "text", ['.incbin "{}"', '.include "{}"', '.macro m a\n.inc\\a "{}"\n.endm\nm bin']
)
def test_the_assembler_reads_no_other_file(x86, tmp_path, text):
    (tmp_path / "other").write_bytes(b"\x90" if "bin" in text else b"nop\n")
    refusal(x86, text.format(tmp_path / "other"))


def test_the_assembler_leaves_nothing_behind(x86, tmp_path):
    for text in "imul rax, rbx", "addd rax, rbx":
        predict(x86, text, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


def test_a_mach_o_object_gives_the_same_block(x86, tmp_path):
    need("llvm-mc")
    (tmp_path / "as").write_text(
        f'#!/bin/sh\nexec {shutil.which("llvm-mc")} -triple x86_64-apple-macos -filetype obj\n'
    )
    (tmp_path / "as").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    text = f"cpuid\n# LLVM-MCA-BEGIN a\n{LOOP}# LLVM-MCA-END\n"
    assert predict(x86, text, env=environment) == predict(x86, text)
    assert predict(x86, LOOP, env=environment)[0]["cycles"] == 4


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("options", [["-S"], ["-c"], [], ["-shared", "-fPIC"], ["-no-pie"]])
def test_each_innermost_loop_is_found(x86, tmp_path, compiler, options):
    built = build(tmp_path, *options, compiler=compiler)
    hashing, clipping = predict(x86, "", built, "--function", "[tc][el][xi]*")
    assert (hashing["function"], hashing["bytes"]) == ("text::hash(long const*, long)", 8)
    assert (hashing["source"], clipping["source"]) == ("loops.cc:4", "loops.cc:11")
    assert hashing["cycles"] >= 3 and "range" not in hashing
    assert (clipping["function"], clipping["bytes"], clipping["branches"]) == ("clip", 4, 1)
    assert clipping["range"][0] < clipping["range"][1]
    assert predict(x86, "", built, "--function", "text::hash") == [hashing]


@pytest.mark.parametrize("kind", ["asm", "obj"])
def test_an_iterators_loop_has_the_line_of_its_use(x86, tmp_path, kind):
    need("rustc")
    (tmp_path / "total.rs").write_text(
        "pub fn of(values: &[u64]) -> u64 {\n values.iter().fold(1, |a, b| a.wrapping_mul(*b))\n}"
    )
    options = "-O", "-g", "--crate-type=lib", f"--emit={kind}", "-o", "built"
    output("rustc", *options, "total.rs", cwd=tmp_path)
    loops = predict(x86, "", tmp_path / "built")
    assert {(loop["function"], loop["source"]) for loop in loops} == {("total::of", "total.rs:2")}


TEMPLATE = """\
volatile long total;
namespace text {
template <class T> struct outer { template <class U> static long run(U n); };
template <class T> template <class U> long outer<T>::run(U n) {
    for (U i = 0; i < n; i++)
        total = total * n * n + i;
    return n;
}
template long outer<int>::run(long);
}
"""


@pytest.mark.parametrize(
    "options",
    ["", "-w", "-F", "-Sl", "-Mintel", "--visualize-jumps", "-Sl --no-show-raw-insn"],
)
@pytest.mark.parametrize("linked", [False, True])
def test_objdumps_listing_gives_what_the_binary_gives(x86, tmp_path, options, linked):
    need("g++", "objdump")
    (tmp_path / "a.cc").write_text(TEMPLATE + "int main() {}")
    output("g++", "-O1", "-g", *([] if linked else ["-c"]), "a.cc", "-o", "built", cwd=tmp_path)
    listing = output("objdump", "-drC", *options.split(), tmp_path / "built")
    choice = "--function", "text::outer::run"
    (ours,) = predict(x86, listing, *choice)
    (truth,) = predict(x86, "", tmp_path / "built", *choice)
    warning = run(PROBECTL, "predict", "--profile", x86, *choice, input=listing).stderr
    assert (ours["function"], ours["address"]) == (truth["function"], truth["address"])
    if linked or "--no-show-raw-insn" not in options:
        assert (ours["cycles"], warning) == (truth["cycles"], "") and ours["bound"] == "dependency"
    else:
        assert "which variables" in warning


def test_a_peeled_copy_of_a_marked_body_gets_no_answer(x86):
    body = "# LLVM-MCA-BEGIN body\nimul rax, rbx\n# LLVM-MCA-END\n"
    (answer,) = predict(x86, f"f(long):\n{body}top:\n{body}add rax, rcx\njnz top\nret")
    assert answer["cycles"] == 4


def test_a_stride_of_whole_pages_is_named(x86):
    for stride, count in (4096, 1), (4160, 0):
        (answer,) = predict(x86, f"top: mov [rdi], rax\nadd rdi, {stride}\njnz top")
        assert sum("4 KiB" in sentence for sentence in answer["assumes"]) == count


def test_a_stripped_binary_gets_addresses(x86, tmp_path):
    built = build(tmp_path)
    named = predict(x86, "", built)
    output("strip", built)
    stripped = predict(x86, "", built)
    assert [loop["address"] for loop in stripped] == [loop["address"] for loop in named]
    assert all(loop["function"].startswith("0x") and "source" not in loop for loop in stripped)


def test_many_loops_make_a_table(x86, tmp_path):
    lines = output(PROBECTL, "predict", "--profile", x86, build(tmp_path, "-c")).splitlines()
    assert lines[0].split()[:3] == ["function", "where", "cycles"]
    assert "loops.cc:4" in lines[1] and "loops.cc:11" in lines[2]


def test_time_finds_the_same_loops(daemon, tmp_path):
    built = build(tmp_path, "-c")
    options = built, "--function", "text::*", "--timeout", "0.2"
    (loop,) = answers("time", "", *options, env=daemon.env_for_traps())
    assert (loop["source"], loop["bytes"]) == ("loops.cc:4", 8) and loop["cycles"] > 0


def test_a_write_through_fs_spoils_no_later_block(daemon):
    clobber = "6448c7042500000000" "00000000" "6448c7042528000000" "00000000"
    options = "--hex", "--timeout", "0.2"
    timed = answers("time", f"{clobber}\n480fafc0\n", *options, env=daemon.env_for_traps())
    assert "failure" not in timed[1]


def test_markers_inside_a_body_stand_for_its_loop(x86):
    text = "top: cmp rdi, rsi\n# LLVM-MCA-BEGIN body\nimul rax, rbx\n# LLVM-MCA-END\n"
    (answer,) = predict(x86, text + "add rax, rcx\njnz top")
    assert (answer["name"], answer["cycles"]) == ("body", 4)


def test_a_bad_binary_is_refused(x86, tmp_path):
    whole = build(tmp_path, "-c").read_bytes()
    for content, message in [
        (whole[: len(whole) // 2], "truncated"),
        (whole[:20], "truncated"),
        (whole[:18] + b"\xf3\0" + whole[20:], "another architecture"),
        (b"MZ\x90\0" + bytes(100), "Windows"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert message in refusal(x86, "", tmp_path / "bad")
    assert 'no function matches "nil"' in refusal(x86, "", tmp_path / "built", "--function", "nil")
    assert "without -flto" in refusal(x86, "", build(tmp_path, "-c", "-flto"))


def test_aarch64_objects_are_read_on_any_machine(x86, tmp_path):
    built = build(tmp_path, "-c", "-xc++", "--target=aarch64-linux-gnu", compiler="clang++")
    table = pin(tmp_path / "table", core("aarch64", AARCH64))
    found = [(loop["source"], loop["bytes"]) for loop in predict(table, "", built)]
    assert found == [("loops.cc:4", 8), ("loops.cc:11", 4)]
    assert "the code is for aarch64" in refusal(x86, "", built)
