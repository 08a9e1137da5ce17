"""Made-up instruction tables, as the JSON that make-table reads."""

from harness import FIGURES, eventually


def record(value, noisy=False):
    return {"value": value, "error": 0.02, "noisy": noisy, "measured_at": 1e9}


def form(rthroughput, latency=None, paths=(), noisy=False, uses=None, **others):
    """A path is written as "op1>flags:2"."""
    costs = {"rthroughput": rthroughput, "latency": latency, **others}
    parts = [path.replace(":", ">").split(">") for path in paths]
    return {
        "extension": "base",
        "paths": [{"from": a, "to": b, **record(float(value), noisy)} for a, b, value in parts],
        "resources": [{"name": name, **record(value)} for name, value in (uses or {}).items()],
        **{name: record(value, noisy) for name, value in costs.items() if value is not None},
    }


IMUL = "imul r64, r64"
FORMS = {
    IMUL: form(1, 3, ["op1>op1:3", "op2>op1:3"]),
    "imul r32, m32": form(1, 3, ["op1>op1:3", "address>op1:8"]),
    "mov r64, r64": form(0.25, 0, ["op2>op1:0"]),
    "xor r32, r32": form(0.25, 1, ["op1>op1:1"], idiom_rthroughput=0.2),
    "div r64": form(10, 18, ["rax>rax:18"], simple_rthroughput=6, simple_latency=10),
    "mov m64, r64": form(0.5),
    "{evex} vaddps ymm, ymm, ymm": form(0.5, 4, ["op2>op1:4"]),
}
ABSENT = {"hlt": {"code": "unsupported", "message": "privileged", "extension": "base"}}


def table(forms=FORMS, settled=True, unavailable=ABSENT, **fields):
    return {"format": 1, "settled": settled, "forms": forms, "unavailable": unavailable, **fields}


def state(daemon):
    return daemon.call("status")["instructions"]


def serve(daemon, content=None, *options, figures=FIGURES):
    daemon.script(cpu={"done": figures}, instructions={"forms": content or table()})
    daemon.start(*options, probes="cpu,instructions")
    eventually(lambda: state(daemon)["settled"] and not state(daemon)["measuring"])
    return daemon
