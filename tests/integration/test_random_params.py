"""Every RPC method of a real daemon, called with seeded random parameters."""

import math
import random
import re

import pytest
from cores import X86, core
from harness import FIGURES, MUL, ROOT, RpcError
from tables import serve

METHODS = "get status profile roofline history measure subscribe instructions predict".split()
CALLS = 1500

# Every word that the protocol's page puts in code, so that fields are often real ones.
WORDS = sorted(set(re.findall(r"[a-z_0-9]+", (ROOT / "docs/protocol.md").read_text())))
FIELDS = "flops bytes working_set threads type device key limit patterns after code hex".split()
NUMBERS = [0, 1, -1, 64, 1000, 1001, 2**31, 2**32, 2**64 - 1, -(2**63), 0.5, -0.0, 5e-324, 1e308]
TEXTS = ["", "*", "?" * 70, "cpu", "gpu:99", "f32", MUL, "imul*", "480fafc0", "\0", "%n", "é\033["]
REFUSALS = "bad_params", "unknown_key", "unavailable", "not_ready", "limit", "damaged"


def value(rng, depth):
    makers = [
        lambda: rng.choice([None, True, math.inf, -math.inf, math.nan]),
        lambda: rng.choice(NUMBERS),
        lambda: rng.choice(NUMBERS),
        lambda: rng.choice(TEXTS) * rng.choice([1, 1, 1, 40]),
        lambda: rng.choice(TEXTS + WORDS),
        lambda: rng.randbytes(rng.randrange(24)),
        lambda: [value(rng, depth + 1) for _ in range(rng.randrange(4))],
        lambda: options(rng, depth + 1),
    ]
    return rng.choice(makers[: 6 if depth > 1 else 8])()


def options(rng, depth):
    names = rng.choices(FIELDS, k=rng.randrange(4)) + rng.choices(WORDS + NUMBERS, k=depth % 2)
    return {name: value(rng, depth) for name in names}


def test_the_list_has_every_method(daemon):
    with pytest.raises(RpcError, match="there are " + ", ".join(METHODS) + "$"):
        daemon.start().call("none")


@pytest.mark.parametrize("method", METHODS)
def test_each_call_gets_a_result_or_a_clear_refusal(daemon, method):
    serve(daemon, core("x86_64", X86), figures={**FIGURES, "cpu.simd.f32.peak": 100})
    rng, client = random.Random(method), daemon.connect()
    for _ in range(CALLS):
        count = rng.choice([1, 1, 1, 2, 5])
        params = [options(rng, 0) if rng.random() < 0.5 else value(rng, 0) for _ in range(count)]
        try:
            assert client.call(method, *params) is not None, params
        except RpcError as error:
            assert str(error).startswith(REFUSALS), params
            assert not re.search(r"[\0-\x1f\x7f-\x9f]", str(error)), params
    assert client.call("get", MUL)[MUL]["value"] == 3
