"""The examples, as their reader would run them."""

import os
import platform
import re
import sys
from pathlib import Path

import pytest
from cores import X86, core, needs_generator
from harness import BUILD, MUL, ROOT, need, output, run
from tables import serve

JIT = Path(os.environ.get("PROBED_JIT", BUILD / "examples/jit-example"))
ASK_PY = ROOT / "examples/ask.py"
LOOPS = "sum_squares", "array", "chain"

predicts = pytest.mark.skipif(platform.machine() != "x86_64", reason="has an x86-64 table")


def chip(latency=4, lanes=8):
    """Figures on which every floating-point operation costs the same."""
    figures = {"cpu.add.i64.latency": 1}
    for operation in "add", "mul", "fma":
        for type_ in "f32", f"f32x{lanes}":
            figures[f"cpu.{operation}.{type_}.latency"] = latency
            figures[f"cpu.{operation}.{type_}.rthroughput"] = 0.5
    return figures


def start(daemon, lanes=8, **model):
    """A core that knows no floating-point form, so that each takes one slot and one cycle."""
    return serve(daemon, core("x86_64", X86, **model), figures=chip(lanes=lanes))


@pytest.fixture
def jit(daemon):
    """Runs the JIT, which must agree with plain C. Gives each line with those indented under it."""
    if not JIT.exists():
        pytest.skip("needs LLVM's development files")

    def run_jit(*options, **variables):
        text = output(JIT, "-n", 20, *options, env={**daemon.env, **variables})
        found = re.findall(r"^(\w+) +(.*\n(?:  .*\n)*)", text, re.MULTILINE)
        said = {word: lines.splitlines() for word, lines in found}
        assert said["results"] == ["agree with plain C"]
        return said

    return run_jit


def kept(said):
    return [said[loop] == ["from the cache"] for loop in LOOPS]


@predicts
@needs_generator
@pytest.mark.parametrize("lanes, slot, first", [(8, 0.25, "Estrin"), (4, 4, "Horner")])
def test_the_figures_shape_the_variants_and_their_order(daemon, jit, lanes, slot, first):
    start(daemon, lanes, **{"issue.rthroughput": slot})
    said = jit("-v")
    assert said["fingerprint"] == [daemon.call("status")["fingerprint"]]
    assert first in said["chain"][2]

    winner, own, *others = said["sum_squares"]
    cycles = [float(re.search(r"(\d+) cycles", line)[1]) for line in others if "cycles" in line]
    assert own.split() == "timed LLVM's own choice".split() and cycles == sorted(cycles)
    assert winner in [line.split(None, 1)[1] for line in (own, *others) if "timed" in line]
    assert max(int(re.search(r"width (\d+)", line)[1]) for line in others) == 2 * lanes
    assert len(cycles) > 10 and "width 1," not in others[0] and "ranked" in others[-1]


def test_with_no_daemon_llvm_chooses_and_nothing_is_kept(jit, tmp_path):
    said = jit("-v", "-c", tmp_path)
    assert said["fingerprint"] == ["0" * 16] and not list(tmp_path.iterdir())
    assert [line.split()[-3:] for line in said["array"]] == [["LLVM's", "own", "choice"]] * 2


@predicts
@needs_generator
def test_code_is_kept_while_the_fingerprint_and_the_length_hold(daemon, jit, tmp_path):
    cache, pinned = tmp_path / "cache", tmp_path / "pinned"
    assert start(daemon).ctl("save", pinned).returncode == 0
    assert not any(kept(jit("-c", cache)))

    daemon.call("measure", "cpu")
    assert all(kept(jit("-c", cache))) and not any(kept(jit("-c", cache, "-n", 3)))

    daemon.script(cpu={"done": chip(latency=2)})
    for _ in range(3):  # A stable figure yields only to three runs in a row.
        daemon.call("measure", "cpu")
    assert not any(kept(jit("-c", cache)))
    assert all(kept(jit("-c", cache, PROBED_PROFILE=str(pinned))))


def test_a_missing_pinned_profile_stops_the_jit(daemon, jit, tmp_path):
    result = run(JIT, env={**daemon.env, "PROBED_PROFILE": str(tmp_path / "absent")})
    assert (result.returncode, result.stdout) == (1, "")
    assert "absent" in result.stderr


@predicts
@needs_generator
def test_a_truncated_object_is_compiled_again_and_a_wrong_one_fails(daemon, jit, tmp_path):
    need("cc")
    start(daemon)
    jit("-c", tmp_path)
    (cached,) = tmp_path.glob("*sum_squares*")
    cached.write_bytes(cached.read_bytes()[:100])
    assert kept(jit("-c", tmp_path)) == [False, True, True]

    output("cc", "-c", "-xc", "-", "-o", cached, input="void sum_squares(void) {}")
    result = run(JIT, "-n", 20, "-c", tmp_path, env=daemon.env)
    assert result.returncode == 1
    assert "sum_squares of 1 gives 0, but C gives 0.015625" in result.stderr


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

    daemon.script(cpu={"done": chip()})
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
