"""The examples, as their reader would run them."""

import re
import sys

import pytest
from harness import BUILD, MUL, ROOT, need, output, run

JIT = BUILD / "examples/jit-example"
ASK_PY = ROOT / "examples/ask.py"


def chip(latency, rthroughput, lanes):
    """Figures on which every floating-point operation costs the same."""
    figures = {"cpu.add.i64.latency": 1}
    for operation in "add", "mul", "fma":
        for type_ in "f32", f"f32x{lanes}":
            figures[f"cpu.{operation}.{type_}.latency"] = latency
            figures[f"cpu.{operation}.{type_}.rthroughput"] = rthroughput
    return {"done": figures}


TYPICAL = chip(latency=4, rthroughput=0.5, lanes=8)
UNPIPELINED = chip(latency=2, rthroughput=2, lanes=4)
DEEP = chip(latency=8, rthroughput=0.5, lanes=16)


@pytest.fixture
def jit(daemon):
    """Runs the JIT, which must agree with plain C, and gives its lines by their first word."""
    if not JIT.exists():
        pytest.skip("needs LLVM's development files")

    def run_jit(*options, **variables):
        text = output(JIT, *options, env={**daemon.env, **variables})
        said = dict(re.findall(r"^(\w+)  +(.*)", text, re.MULTILINE))
        assert said["results"] == "agree with plain C"
        return {**said, "functions": dict(re.findall(r"define \w+ @(\w+)(.*?)\n}", text, re.S))}

    return run_jit


def scheme(function):
    """Only Estrin's squares x. Horner's multiplies are all in multiply-adds."""
    assert "fmuladd" in function
    return "Estrin" if " fmul " in function else "Horner"


def accumulators(function, lanes):
    """The multiply-adds in the longest block."""
    return max(block.count(f"fmuladd.v{lanes}f32") for block in function.split("\n\n"))


@pytest.mark.parametrize(
    "figures, lanes, sums, chain, array",
    [
        (TYPICAL, 8, 8, "Estrin", "Horner"),
        (UNPIPELINED, 4, 1, "Horner", "Horner"),
        (DEEP, 16, 16, "Estrin", "Estrin"),
    ],
    ids=["typical", "unpipelined", "deep"],
)
def test_the_figures_shape_the_code(daemon, jit, figures, lanes, sums, chain, array):
    daemon.script(cpu=figures)
    min_trips = daemon.start().value("advice.reduction.f32.min_trips")
    said = jit("-p")
    code = said["functions"]
    assert said["fingerprint"] == daemon.call("status")["fingerprint"]
    assert accumulators(code["sum_squares"], lanes) == sums
    if sums > 1:
        assert re.search(rf"%pays = icmp uge i64 %\d+, {min_trips:.0f}\n", code["sum_squares"])
    assert (scheme(code["chain"]), scheme(code["array"])) == (chain, array)
    assert said["chain"].startswith(chain) and said["array"].startswith(array)


def test_the_jit_works_with_no_daemon(jit):
    said = jit("-p")
    assert said["fingerprint"] == "0" * 16
    assert accumulators(said["functions"]["sum_squares"], lanes=4) == 4


def test_code_is_kept_while_the_fingerprint_holds(daemon, jit, tmp_path):
    cache, pinned = tmp_path / "cache", tmp_path / "pinned"
    daemon.script(cpu=TYPICAL)
    assert daemon.start().ctl("save", pinned).returncode == 0
    first = jit("-c", cache)
    assert first["code"] == "compiled"

    daemon.call("measure")
    assert jit("-c", cache)["code"] == "from the cache"

    daemon.script(cpu=chip(latency=2, rthroughput=0.5, lanes=8))
    for _ in range(3):  # A stable figure yields only to three runs in a row.
        daemon.call("measure")
    changed = jit("-c", cache)
    assert changed["code"] == "compiled"
    assert changed["sum_squares"].startswith("4 accumulators")

    assert jit("-c", cache, PROBED_PROFILE=str(pinned))["code"] == "from the cache"
    assert jit(PROBED_PROFILE=str(pinned)) == first


def test_a_missing_pinned_profile_stops_the_jit(daemon, jit, tmp_path):
    result = run(JIT, env={**daemon.env, "PROBED_PROFILE": str(tmp_path / "absent")})
    assert (result.returncode, result.stdout) == (1, "")
    assert "absent" in result.stderr


def test_a_truncated_object_is_compiled_again(jit, tmp_path):
    jit("-c", tmp_path)
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:100])
    assert jit("-c", tmp_path)["code"] == "compiled"
    assert jit("-c", tmp_path)["code"] == "from the cache"


def test_wrong_code_fails_the_check(daemon, jit, tmp_path):
    need("cc")
    jit("-c", tmp_path)
    (cached,) = tmp_path.iterdir()
    source = "float sum_squares(void) { return 0; } void chain(void) {} void array(void) {}"
    output("cc", "-c", "-xc", "-", "-o", cached, input=source)
    result = run(JIT, "-c", tmp_path, env=daemon.env)
    assert result.returncode == 1
    assert "sum_squares of 1 gives 0, but C gives 1" in result.stderr


def test_the_c_example(daemon):
    ask = BUILD / "examples/ask"
    assert output(ask, env=daemon.env) == "a multiply takes 3 cycles (a guess)\n"
    daemon.script(cpu={"done": {"cpu.add.i64.latency": 1, MUL: 5}})
    assert output(ask, env=daemon.start().env) == "a multiply takes 5 cycles (probed)\n"


def test_the_python_example(daemon):
    def ask(*keys):
        return run(sys.executable, ASK_PY, *keys, env=daemon.env)

    absent = ask()
    assert absent.returncode == 1
    assert absent.stderr.startswith(f"no daemon at {daemon.socket_path} ")

    daemon.script(cpu=TYPICAL)
    daemon.start()
    assert "advice.reduction.f32.accumulators = 8 count\n" in ask().stdout
    assert ask("cpu.fma.f32.latency").stdout == "cpu.fma.f32.latency = 4 cycles\n"
    unknown = ask("cpu.nothing")
    assert unknown.returncode == 1 and "cpu.nothing" in unknown.stderr


def test_the_python_example_looks_where_libprobed_does():
    def run_dirs(**env):
        code = "import ask; print(*ask.run_dirs())"
        return output(sys.executable, "-B", "-c", code, cwd=ASK_PY.parent, env=env).split()

    client = (ROOT / "lib/host" / sys.platform / "client.c").read_text()
    system = re.search(r'os_system_run_dir\[\] = "(.*)"', client)[1]
    assert run_dirs(PROBED_RUN_DIR="/chosen") == ["/chosen"]
    assert run_dirs(XDG_RUNTIME_DIR="/user") == [system, "/user/probed"]
    assert run_dirs(XDG_RUNTIME_DIR="relative", HOME="/me") == [system, "/me/.cache/probed"]
