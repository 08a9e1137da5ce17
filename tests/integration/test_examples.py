"""The examples, as their reader would run them."""

import re
import sys

from harness import BUILD, MUL, ROOT, output, run

ASK_PY = ROOT / "examples/ask.py"
FMA = {
    "cpu.add.i64.latency": 1,
    **{f"cpu.{op}.{kind}.latency": 4 for op in ("add", "fma") for kind in ("f32", "f32x8")},
    **{f"cpu.{op}.{kind}.rthroughput": 0.5 for op in ("add", "fma") for kind in ("f32", "f32x8")},
}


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

    daemon.script(cpu={"done": FMA})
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
