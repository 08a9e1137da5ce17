"""The pass, in clang, opt and a JIT, with a recorded chip's table in place of this one's."""

import os
import platform
import re

import chips
import pytest
import random_loops
from harness import BUILD, PROBECTL, ROOT, need, output, run
from installation import is_sanitized

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="has x86-64 tables"),
    pytest.mark.skipif(is_sanitized(), reason="the sanitized build leaves the pass out"),
    pytest.mark.skipif(not (BUILD / "examples/jit-example").exists(), reason="built without LLVM"),
]

CHIP = ROOT / "tests/fixtures/chips/icelake"
AVX512 = "-O3", "-march=x86-64-v4", "-mtune=native"
ADD = """void add(int *restrict to, const int *a, long n)
{
    BEFORE for (long i = 0; i < COUNT; i++) to[i] = a[i] * a[i];
}"""
SUM = "float sum(float *x, long n) { float s = 0; while (n--) s += *x++; return s; }"


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    table = chips.pin_as_own(CHIP, tmp_path_factory.mktemp("chip"))
    return {**os.environ, "PROBED_PROFILE": str(table)}


class Clang:
    def __init__(self, version, env):
        self.version, self.name, self.env = version, f"clang-{version}", env
        need(self.name)
        self.flag = output(PROBECTL, "export", "clang", "--plugin", "--compiler", self.name).strip()

    def compile(self, source, *options, plugin=True, **variables):
        """Its assembly, and the pass's remarks."""
        words = [self.name, "-S", "-o-", "-xc", "-", "-Werror", "-fno-caret-diagnostics"]
        words += ["-Rpass=probed", "-DBEFORE=", "-DCOUNT=n", "-Wno-macro-redefined", *options]
        result = run(*words, *[self.flag][:plugin], input=source, env={**self.env, **variables})
        assert result.returncode == 0, result.stderr
        remarks = re.findall(r"remark: (.*) \[-Rpass=probed\]", result.stderr)
        assert len(remarks) == result.stderr.count("remark"), result.stderr
        return result.stdout, remarks

    def leaves_alone(self, source, *options, **variables):
        code, remarks = self.compile(source, *options, **variables)
        assert code == self.compile(source, *options, plugin=False)[0]
        return remarks


@pytest.fixture(scope="module", params=[19, 22])
def clang(request, pinned):
    return Clang(request.param, pinned)


def test_a_change_is_explained_and_repeats(clang):
    code, (remark,) = clang.compile(ADD, *AVX512)
    before, after = re.search(r"(\d+) cycles before and (\d+) after", remark).groups()
    assert int(after) < int(before) and "iterations on" in remark
    assert code != clang.compile(ADD, *AVX512, plugin=False)[0]
    assert (code, [remark]) == clang.compile(ADD, *AVX512)
    assert [remark] == clang.compile(ADD, *AVX512, "-g")[1]


@pytest.mark.parametrize(
    "option",
    ["-Os", "-Oz", "-O1", "-O0", "-fno-vectorize", "-mno-implicit-float"]
    + ['-DBEFORE=_Pragma("unroll 2")'],
)
def test_what_the_user_has_decided_stays(clang, option):
    assert clang.leaves_alone(ADD, *AVX512, option) == []


def test_a_sum_is_reordered_only_where_that_is_allowed(clang):
    assert clang.leaves_alone(SUM, *AVX512) == []
    assert clang.compile(SUM, *AVX512, "-ffast-math")[1]


def list_trials(clang, source, *options):
    words = clang.name, *AVX512, clang.flag, "-Rpass-analysis=probed", *options
    result = run(*words, "-S", "-o-", "-xc", "-", input=source, env=clang.env)
    assert result.returncode == 0
    return re.findall(r"remark: (.*), cycles by length", result.stderr)


def test_a_maximum_keeps_the_sign_of_its_zero(clang):
    source = """float most(float *x, int n) {
        float s = -1;
        for (int i = 0; i < n; i++) s = __builtin_fmaxf(s, x[i]);
        return s;
    }"""
    assert not list_trials(clang, source) and list_trials(clang, source, "-ffast-math")


@pytest.mark.parametrize("bits, wider", [(128, "[yz]mm"), (256, "zmm")])
def test_vectors_stay_as_narrow_as_the_user_prefers(clang, bits, wider):
    source = ADD + ADD.replace("add", "widen").replace("const int", "const char")
    assert not re.search(wider, clang.compile(source, *AVX512, f"-mprefer-vector-width={bits}")[0])


def test_bytes_are_not_shuffled_by_sse4a_unless_the_source_asks_for_it(clang):
    source = ADD.replace("const int", "const char")
    assert ',-sse4a"' in clang.compile(source, *AVX512, "-msse4a", "-emit-llvm")[0]
    source = source.replace("BEFORE", "*(__m128i *)to = _mm_extract_si64(key[0], key[1]);")
    source = "#include <ammintrin.h>\n__m128i key[2];\n" + source
    code, remarks = clang.compile(source, *AVX512, "-msse4a")
    assert remarks and "extrq" in code


def test_groups_are_also_left_to_the_slp_vectoriser(clang):
    source = """void f(int *restrict to, const int *a, long n) {
        for (long i = 0; i < n; i++) to[2 * i] = a[2 * i + 1], to[2 * i + 1] = a[2 * i];
    }"""
    assert "no vectors, interleave 8" in list_trials(clang, source)


def test_width_stands_in_for_an_interleave_count_that_llvm_refuses(clang):
    source = "void f(int *a, long n) { for (long i = 0; i < n; i++) a[i + 4096] = a[i] * a[i]; }"
    assert any("interleave" in each or "width 32" in each for each in list_trials(clang, source))


COUNTED_BY_ANOTHER = """int f(int *b, int *d, long n) {
    unsigned k = 0; int s = 0;
    for (long i = 0; i < n; i++) k += b[i] & 4;
    for (; k > 0; k -= 4) s += *d++;
    return s;
}"""
LABELS = """void f(void **code, const int *op, int n) {
    for (int i = 0; i < n; i++) code[i] = op[i] ? &&x : &&y;
    goto *code[0];
x:  code[0] = 0;
y:  code[1] = 0;
}"""


@pytest.mark.parametrize("source", [COUNTED_BY_ANOTHER, LABELS], ids=["counted", "labels"])
def test_unusual_loops_give_valid_code(clang, source):
    assert list_trials(clang, source, "-fverify-intermediate-code")


def test_far_apart_stores_are_tried_only_in_narrow_vectors(clang):
    source = """void f(char *restrict a, char *b, long n) {
        for (long i = 0; i < n; i++) for (int j = 0; j < 16; j++) a[17 * i + j] = b[i] + j;
    }"""
    assert "width 2" in list_trials(clang, source)


def test_a_known_count_needs_no_test(clang):
    assert "iterations on" not in "".join(clang.compile(ADD, *AVX512, "-DCOUNT=1000")[1])


def test_with_no_fitting_table_nothing_changes_and_one_remark_says_why(clang, tmp_path):
    twice = ADD + ADD.replace("add", "again")
    for options, table, cause in [
        (AVX512, tmp_path / "absent", "absent"),
        (AVX512, foreign_table(tmp_path), "another CPU"),
        (["-O3", "-march=nocona"], clang.env["PROBED_PROFILE"], "tuned for nocona"),
        ([*AVX512, "-m32"], clang.env["PROBED_PROFILE"], "not for i386"),
    ]:
        (remark,) = clang.leaves_alone(twice, *options, PROBED_PROFILE=str(table))
        assert remark.startswith("no loop is changed") and cause in remark


def foreign_table(folder):
    return chips.pin_as(CHIP, folder, "A chip that nobody has")


def test_opt_takes_the_count_from_a_profile(clang):
    opt = f"opt-{clang.version}"
    need(opt)
    options = "-emit-llvm", "-fno-vectorize", "-mllvm", "-unroll-max-count=1"
    ir = clang.compile(ADD, *AVX512, *options, plugin=False)[0]
    ir = re.sub(r", !llvm.loop !\d+", ", !prof !900", ir.replace(" {\n", " !prof !901 {\n", 1))
    ir += '!900 = !{!"branch_weights", i32 1, i32 26}\n!901 = !{!"function_entry_count", i64 9}\n'
    plugin = clang.flag.replace("-f", "-load-")
    words = opt, plugin, "-passes=probed", "-verify-each", "-pass-remarks=probed", "-S"
    result = run(*words, input=ir, env=clang.env)
    assert re.search(r"for (23|27|30) iterations", result.stderr) and result.returncode == 0


@pytest.mark.parametrize("target", ["native", "x86-64-v3"])
def test_random_loops_give_the_same_results(clang, target, tmp_path):
    source = random_loops.program(f"{clang.version} {target}", 40)
    results = []
    for plugin in False, True:
        options = "-O3", f"-march={target}", "-mtune=native", "-fwrapv", "-w"
        code, remarks = clang.compile(source, *options, "-fverify-intermediate-code", plugin=plugin)
        output(clang.name, "-xassembler", "-", "-o", tmp_path / "program", input=code)
        results.append(output(tmp_path / "program").splitlines())
    assert results[0] == results[1] and len(remarks) >= 5


def test_the_flag_survives_cmake_and_meson(clang, tmp_path):
    need("cmake", "meson")
    (tmp_path / "add.c").write_text(ADD.replace("BEFORE", "").replace("COUNT", "n"))
    flags = [*AVX512, clang.flag, "-Rpass=probed"]
    (tmp_path / "meson.build").write_text(
        f"project('a', 'c')\nshared_library('a', 'add.c', c_args: {flags})"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        f"project(a C)\nadd_compile_options({' '.join(flags)})\nadd_library(a add.c)"
    )
    env = {**clang.env, "CC": clang.name}
    for name, *words in ["meson", "setup"], ["cmake", "-GNinja", ".", "-B"]:
        output(name, *words, name, cwd=tmp_path, env=env)
        assert "cycles before" in output("ninja", "-C", tmp_path / name, env=env)


def test_a_clang_with_no_plugin_is_refused(tmp_path):
    need("clang-19")
    (tmp_path / "cc").write_text('#!/bin/sh\nexec clang-19 -w -D__clang_major__=12 "$@"\n')
    (tmp_path / "cc").chmod(0o755)
    result = run(PROBECTL, "export", "clang", "--plugin", "--compiler", tmp_path / "cc")
    assert (result.returncode, result.stdout) == (1, "")
    assert "is clang 12, and there are plugins only for 19" in result.stderr


def test_an_installed_probectl_finds_its_plugin(installed):
    need("clang-22")
    words = "export", "clang", "--plugin", "--compiler", "clang-22"
    flag = output(installed.directory("bindir") / "probectl", *words)
    assert flag == f"-fpass-plugin={installed.directory('libdir')}/probed/probed-llvm-22.so\n"


def test_the_library_times_transforms_and_returns_errors(pinned):
    assert output(BUILD / "tests/llvm-client", env=pinned) == ""


def test_the_example_jit_is_right_with_a_table_and_without(pinned, tmp_path):
    example = BUILD / "examples/jit-example"
    assert output(example, env=pinned).endswith("= 5050\n")
    without = output(example, env={"PROBED_PROFILE": str(tmp_path / "absent")})
    assert "no loop is changed" in without and without.endswith("= 5050\n")
