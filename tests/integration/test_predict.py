"""Predictions for made-up cores, through probectl, the RPC method and the library."""

import json
import platform
import re
import subprocess

import pytest
from cores import AARCH64, MODEL, REVISION, X86, answers, core, needs_generator, pin
from harness import BUILD, PROBECTL, RpcError, eventually, need, output, run
from tables import serve

pytestmark = [
    needs_generator,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="decodes x86-64"),
]

IMUL = "480fafc0"  # imul rax, rax


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    return pin(tmp_path_factory.mktemp("x86") / "table", core("x86_64", X86))


@pytest.fixture
def served(daemon):
    return serve(daemon, core("x86_64", X86))


def predict(table, text, *options):
    return answers("predict", text, "--profile", table, *options)


@pytest.mark.parametrize(
    "code, cycles, bound",
    [
        ("imul rax, rax", 3, "dependency"),
        ("imul rax, rax; add rax, rbx", 4, "dependency"),
        ("imul rax, rbx, 3; imul rcx, rbx, 3", 2, "multiply"),
        ("mov rax, rbx; mov rcx, rbx; mov rdx, rbx; add rsi, rbx; add rdi, rbx", 1.25, "issue"),
        ("movabs rax, 0x1122334455667788;" * 4 + "mov rdx, rbx", 1.344, "frontend"),
        # A chain that takes two repetitions to come round, and ones that are broken.
        ("imul rcx, rax, 3; mov rax, rbx; mov rbx, rcx", 1.5, "dependency"),
        ("xor eax, eax; imul rax, rax", 1, "multiply"),
        ("xor eax, ebx; imul rax, rax", 4, "dependency"),
        ("mov rax, rbx; shl rax, cl; imul rax, rax", 1, "multiply"),
        # Loads, and what they read from stores.
        ("mov rax, [rax]", 4, "dependency"),
        ("mov rax, [rax]; add rax, rbx", 6, "dependency"),
        ("mov [rbx], rax; mov rax, [rbx]", 6, "dependency"),
        ("mov [rbx], rax; mov eax, [rbx+4]", 7, "dependency"),
        ("mov [rbx], eax; mov rax, [rbx]", 15, "dependency"),
        ("mov [rbx], rax; mov rax, [rbx+8]", 1, "store"),
        ("mov [rbx], rax; mov rax, [rcx]", 1, "store"),
        ("mov rax, [rbx]; mov [rbx+16], rax; add rbx, 8", 3.5, "dependency"),
        ("mov rax, [rbx]; imul rax, rax; mov [rbx+32], rax; add rbx, 8", 2.5, "dependency"),
        ("mov rax, [rbx+32]; imul rax, rax; mov [rbx], rax; add rbx, 8", 1, "dependency"),
        # Symbols, whose stores no renamer matches with loads.
        ("mov rax, [rip+a]; imul rax, rax; mov [rip+a], rax", 10, "dependency"),
        ("mov rax, [rip+a+64]; imul rax, rax; mov [rip+b], rax", 1, "multiply"),
        ("mov rax, [a]; imul rax, rax; mov [b], rax", 1, "multiply"),
        ("movq %fs:t@tpoff, %rdx; movq a(%rip), %rax; movq %rax, a(%rip)", 7, "dependency"),
        # A destination that is waited for, and one whose chain is no slower than its unit.
        ("bsf rax, rbx", 3, "dependency"),
        ("popcnt rax, rbx", 3, "dependency"),
        ("xor eax, eax; popcnt rax, rbx", 1, "multiply"),
        ("lzcnt rax, rbx; imul rax, rax", 2, "multiply"),
        ("cvtsi2sd xmm0, rax", 4, "dependency"),
        ("xorps xmm0, xmm0; cvtsi2sd xmm0, rax", 1, "convert"),
        # What looks like another syntax.
        ("mov [rbx], rax; mov rax, qword [rbx]", 6, "dependency"),
        ("imul rax, rax /* 50% */; add rbx, '#'; add rcx, '$'; add rdx, rax # \0", 3, "dependency"),
        ("imul rax, rax\n.section .data.context\n.byte 6", 3, "dependency"),
        # The stack engine; a fused compare; a loop that ends in the middle of a cycle.
        ("pop rax; pop rbx", 1, "load"),
        ("pop rax; add rsp, 8", 2, "dependency"),
        ("1: mov rax, rbx; mov rcx, rbx; mov rdx, rbx; cmp rsi, rdi; jne 1b", 1, "issue"),
        ("1:" + "mov rax, rbx;" * 4 + "cmp rsi, rdi; jne 1b", 2, "frontend"),
    ],
)
def test_the_largest_bound_is_the_cost(x86, code, cycles, bound):
    [answer] = predict(x86, code)
    assert (answer["cycles"], answer.get("resource", answer["bound"])) == (cycles, bound)
    assert answer["unknown"] == [] and not answer["noisy"]


MIXED = "vpaddd ymm0, ymm1, ymm2;"
STRINGS = {"string_copy_256": 30, "string_copy_4096": 150}
FITTED = {"error_bound": 0.1, "mean_error": 0.05}


@pytest.mark.parametrize(
    "figures, costs",
    [
        (
            {"bypass_integer_latency": 1},
            {"mulps xmm0, xmm1; paddd xmm0, xmm1": 7, "mulps xmm0, xmm1; mulps xmm0, xmm1": 8},
        ),
        (
            {"sse_avx_switch": 100},
            {
                MIXED + "paddd xmm3, xmm4": 101,
                MIXED + "vzeroupper; paddd xmm3, xmm4": 1,
                "paddd xmm3, xmm4": 1,
            },
        ),
        (
            {"sse_merges": 1},
            {
                MIXED + "movaps xmm3, xmm4; mulps xmm3, xmm4": 5,
                MIXED + "vzeroupper; movaps xmm3, xmm4; mulps xmm3, xmm4": 1,
            },
        ),
        (
            STRINGS,
            {
                "mov ecx, 128; rep movsb": 25,
                "mov ecx, 2176; rep movsb": 90,
                "mov ecx, 7936; rep movsb": 270,
                "mov rcx, rdx; rep movsb": 20,
            },
        ),
        (
            {**FITTED, "forward_moving_latency": 9, "forward_global_latency": 8},
            {
                "mov rax, [rbx]; mov [rbx+24], rax; add rbx, 8": 3,
                "mov rax, [rip+a]; mov [rip+a], rax": 8,
            },
        ),
    ],
)
def test_a_parameter_costs_only_the_code_that_it_describes(tmp_path, figures, costs):
    table = pin(tmp_path / "table", core("x86_64", X86, **figures))
    found = {code: predict(table, code)[0] for code in costs}
    assert {code: answer["cycles"] for code, answer in found.items()} == costs
    assert not any(answer["unknown"] for answer in found.values())


@pytest.mark.parametrize(
    "code, error",
    [
        ("imul rax, rax", 0.3),
        ("imul rax, rax; not ecx", 1.3),  # a cycle for the unknown form
        ("cvtsi2sd xmm0, rax", 3.1),  # down to its cost if xmm0 was zeroed
    ],
)
def test_the_error_is_the_models_own_and_covers_what_the_code_hides(tmp_path, code, error):
    [answer] = predict(pin(tmp_path / "table", core("x86_64", X86, **FITTED)), code)
    assert answer["error"] == error and "not fitted" not in " ".join(answer["assumes"])


def test_a_model_that_was_not_fitted_says_so_and_has_a_wide_error(x86):
    [answer] = predict(x86, "imul rax, rax")
    assert answer["error"] == 1.5 and "not fitted" in answer["assumes"][-1]


@pytest.mark.parametrize(
    "code, other, words",
    [
        ("mov rax, [rbx]", "mov rax, rbx", "L1 cache"),
        ("mov [rbx], rax", "mov rax, [rbx]", "different addresses"),
        ("1: cmp rsi, rdi; jne 1b", "cmp rsi, rdi", "runs long enough"),
        ("mov rcx, rdx; rep movsb", "mov ecx, 64; rep movsb", "only a few times"),
        ("cvtsi2sd xmm0, rax", "xorps xmm0, xmm0; cvtsi2sd xmm0, rax", "old value"),
        ("mulps xmm0, xmm1", "paddd xmm0, xmm1", "subnormal"),
        ("movzx eax, byte ptr [rsi]; inc rsi; mov [rdi+rax*8], rcx", "mov [rdi], rcx", "from data"),
    ],
)
def test_an_assumption_is_listed_only_where_it_matters(x86, code, other, words):
    assumes = [" ".join(predict(x86, each)[0]["assumes"]) for each in (code, other)]
    assert [words in each for each in assumes] == [True, False]


@pytest.mark.parametrize(
    "code, limit",
    [
        ("imul rax, rax", "a dependency chain"),
        ("imul rax, rbx, 3; imul rcx, rbx, 3", "integer multiplications"),
        ("mov rax, rbx", "the issue width"),
        (MIXED + "paddd xmm3, xmm4", "switching between SSE and AVX code, with no vzeroupper"),
    ],
)
def test_the_limit_is_in_a_programmers_words(tmp_path, code, limit):
    table = pin(tmp_path / "table", core("x86_64", X86, sse_avx_switch=100))
    text = output(PROBECTL, "predict", "--profile", table, input=code)
    assert predict(table, code)[0]["limit"] == limit
    assert text.splitlines()[0].endswith(f"bound by {limit}")


def test_one_address_may_be_slower_to_load_than_several(tmp_path):
    banked = pin(tmp_path / "table", core("x86_64", X86, same_load_rthroughput=1))
    [one] = predict(banked, "mov rax, [rbx]")
    [none] = predict(banked, "mov rax, rbx")
    assert (one["cycles"], one["resource"], none["cycles"]) == (1, "loads from one address", 0.25)


@pytest.mark.parametrize(
    "code, cycles",
    [
        ("mul x0, x0, x1 // as a compiler comments", 4),
        ("mul x0, x2, x1\nmul x3, x2, x1", 2),
        ("str x0, [x1, #8]\nldr x0, [x1, #8]", 6),
        # A base that is written back waits neither for the load nor for the value that is stored.
        ("ldr x0, [x1], #8", 1),
        ("ldr x0, [x1, #8]!\nadd x1, x1, x2", 2),
        ("ldr x0, [x1], #8\nadd x1, x1, x0", 6),
        ("mul x0, x1, x1\nstr x0, [x1], #8", 1),
        (".L3:\nadd x0, x0, x2\nmul x3, x0, x0\nmul x4, x3, x0\ncmp x0, x1\nbne .L3", 2),
    ],
)
def test_a_boards_table_predicts_its_code_here(tmp_path, code, cycles):
    need("aarch64-linux-gnu-as")
    [answer] = predict(pin(tmp_path / "board", core("aarch64", AARCH64)), code)
    assert (answer["cycles"], answer["unknown"]) == (cycles, [])


def test_unknown_forms_are_listed_once(x86):
    [answer] = predict(x86, "neg rax; neg rax; imul rax, rax; not ecx")
    assert (answer["cycles"], answer["unknown"]) == (5, ["neg r64", "not r32"])


def test_people_see_the_chain_and_the_loads(x86):
    code = "imul rax, rax\nmov rcx, [rbx]\nadd rax, rcx"
    text = output(PROBECTL, "predict", "--profile", x86, input=code)
    assert text.startswith("4.00 ± 2.00 cycles for each repetition, bound by a dependency chain")
    assert re.search(r"\+3 +imul rax, rax +1 +3 +1 +alu 0.33, multiply 1", text)
    assert re.search(r"^ +mov rcx, .* 5 +0.5 +load 0.5", text, re.MULTILINE)
    assert re.search(r"^integer multiplications +1.00 +#####$", text, re.MULTILINE)
    assumes = text.partition("\nThis assumes:\n")[2].splitlines()
    assert [line.strip() for line in assumes] == predict(x86, code)[0]["assumes"]


GCC_LOOP = """\
\t.p2align 4,,10
.L3:\t# the loop
\t.loc 1 5 3 is_stmt 1
\timulq\t%rax, %rax\t# tmp1, x
\t.cfi_def_cfa_offset 16
\taddq\t$8, %rdi
\tcmpq\t%rsi, %rdi
\tjne\t.L3
"""
INTEL_LOOP = "top:\n IMUL RAX, RAX ; square it\n add rdi, 8\n cmp rdi, rsi\n jnz top\n"


@pytest.mark.parametrize("text", [GCC_LOOP, INTEL_LOOP, ".intel_syntax noprefix\n" + INTEL_LOOP])
@pytest.mark.parametrize("newline, encoding", [("\n", "ascii"), ("\r\n", "utf-16")])
def test_a_loop_reads_as_people_save_it(x86, tmp_path, text, newline, encoding):
    (tmp_path / "loop.s").write_bytes(text.replace("\n", newline).encode(encoding))
    expected = predict(x86, "48 0f af c0 48 83 c7 08 48 39 f7 75 f3", "--hex")
    assert predict(x86, "", tmp_path / "loop.s") == expected


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_regions_are_taken_from_a_compilers_output(x86, compiler, syntax):
    need(compiler)
    marked = '__asm__ volatile("# LLVM-MCA-{}" : "+r"(x));'
    steps = "x *= x;".join(marked.format(word) for word in ("BEGIN square", "END"))
    source = f'void puts2(char *); long f(long x) {{ puts2("hi"); {steps} {steps} return x; }}'
    text = output(compiler, "-O2", "-g", "-S", f"-masm={syntax}", "-xc", "-o-", "-", input=source)
    found = predict(x86, text)
    assert len(found) == 2 and all(each["unknown"] == [] for each in found)
    assert [each["name"] for each in found] == ["square", "square"]
    assert output(PROBECTL, "predict", "--profile", x86, input=text).startswith("square: ")


def test_a_line_too_many_around_a_loop_brings_a_warning(x86):
    for text, warns in (GCC_LOOP, False), ("xorl %eax, %eax\n" + GCC_LOOP, True):
        result = run(PROBECTL, "predict", "--profile", x86, input=text)
        assert result.returncode == 0 and ("only a part of the block" in result.stderr) == warns


def test_hex_has_one_block_a_line_and_a_bad_one_costs_only_itself(x86):
    good = [IMUL, "48 0F AF C0\r", "[0x48, 0x0f, 0xaf, 0xc0]", f"0x{IMUL} # imul"]
    bad = {
        "480fa": "odd",
        "48 0g": "hex",
        IMUL + "06": "byte 4",
        "90" * 1025: "at most 1024 instructions",
        "90" * 16385: "16384 bytes",
    }
    found = predict(x86, "\n".join([*bad, "", *good]), "--hex")
    assert [each["cycles"] for each in found[len(bad) :]] == [3] * len(good)
    for each, problem in zip(found, bad.values()):
        assert problem in each["failure"]


def test_the_assemblers_message_is_passed_on_with_its_line(x86):
    regions = "# LLVM-MCA-BEGIN\nnop\nimull\x1b[2J rax\n# LLVM-MCA-END\n# LLVM-MCA-BEGIN\nnop\n"
    bad, good = predict(x86, regions)
    assert bad["failure"].startswith("line 3: ") and "\x1b" not in bad["failure"]
    assert "cycles" in good and "name" not in good


@pytest.mark.parametrize(
    "text, problem",
    [("", "no instructions"), ("\0\1\2\xff", "not text"), (".fill 20000, 1, 0x90", "16384")],
)
def test_input_without_usable_code_is_refused(x86, text, problem):
    result = run(PROBECTL, "predict", "--profile", x86, input=text)
    assert result.returncode == 1 and problem in result.stderr


def test_the_daemon_and_the_library_agree_with_probectl(served, x86):
    code = bytes.fromhex(IMUL + "48f7d8")
    [expected] = predict(x86, code.hex(), "--hex")
    assert {"error", "limit", "assumes"} <= expected.keys() and "name" not in expected
    assert answers("predict", code.hex(), "--hex", env=served.env) == [expected]
    assert served.call("predict", code) == served.call("predict", code.hex(" ")) == expected
    for env in served.env, {"PROBED_PROFILE": str(x86)}:
        command = [BUILD / "tests/code-client", "predict"]
        assert subprocess.check_output(command, input=code, env=env) == b"4 dependency 1\n"


@pytest.mark.parametrize(
    "params, problem",
    [
        ([], "one block"),
        ([7], "one block"),
        ([b"\x90", b"\x90"], "one block"),
        ([b""], "no instructions"),
        ([b"\x90\x48"], "byte 1"),
        ([b"\x90" * 1025], "at most"),
    ],
)
def test_the_method_refuses_bad_params(served, params, problem):
    with pytest.raises(RpcError, match=problem):
        served.call("predict", *params)


def test_the_largest_block_is_predicted(served):
    store_and_load = bytes.fromhex("488903488b03")
    assert served.call("predict", store_and_load * 512)["cycles"] == 6 * 512


def restart_without_measuring(daemon):
    daemon.stop()
    (daemon.run_dir / "instructions").unlink()
    daemon.script(cpu={"hold": True}, instructions={"hold": True})
    daemon.start(probes="cpu,instructions", wait=False)
    eventually(lambda: daemon.call("status")["instructions"]["forms"])
    return daemon.call("instructions")


def test_the_model_survives_a_restart_and_a_save(daemon, tmp_path):
    content = core("x86_64", X86, **FITTED, revision=REVISION)
    content["model"]["weights"] = {"constant": [1] * 32, "output": [-0.02] * 16 + [0.08] * 16}
    before = serve(daemon, content).call("instructions")
    answer = daemon.call("predict", IMUL)
    assert before["model"] == content["model"] and answer["cycles"] > 3
    assert restart_without_measuring(daemon) == before
    assert daemon.sql("SELECT value FROM current_model WHERE name = 'fetch'") == [(2,)]
    assert "5.0% mean error" in daemon.ctl("status").stdout
    assert daemon.ctl("save", tmp_path / "board").returncode == 0
    assert predict(tmp_path / "board", IMUL, "--hex") == [answer]


def test_a_stored_model_that_was_not_fitted_still_predicts_and_is_not_settled(served):
    before = served.call("instructions")
    after = restart_without_measuring(served)
    assert (after["forms"], after["model"]["values"]) == (before["forms"], MODEL)
    assert not after["settled"] and served.call("predict", IMUL)["cycles"] == 3


def test_diff_names_the_figures_of_the_model_that_differ(x86, tmp_path):
    other = pin(tmp_path / "other", core("x86_64", X86, fetch=4))
    changes = json.loads(run(PROBECTL, "diff", "--json", x86, other).stdout)
    assert changes == {"model: fetch": {"a": {"value": 2}, "b": {"value": 4}}}
