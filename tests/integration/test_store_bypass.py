"""What probed does when speculative store bypass is off for it alone."""

import ctypes
import json
import subprocess

import pytest
from cores import needs_generator
from harness import MUL, PROBECTL, linux_only, output, real_profile, run

pytestmark = linux_only("sets the state with prctl")

PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, PR_SPEC_FORCE_DISABLE = 53, 0, 8
REASON = "speculative store bypass is off"


def turn_off():
    """As a seccomp filter does before Linux 5.16."""
    words = PR_SPEC_STORE_BYPASS, PR_SPEC_FORCE_DISABLE, 0, 0
    assert ctypes.CDLL(None).prctl(PR_SET_SPECULATION_CTRL, *map(ctypes.c_ulong, words)) == 0


@pytest.fixture(autouse=True)
def controllable():
    try:
        run("true", preexec_fn=turn_off)
    except subprocess.SubprocessError:
        pytest.skip("this kernel or chip cannot turn it off for one process")


def measure(daemon, group):
    command = daemon.command("--once", "--settle=0", probes=group, fake=False)
    return output(*command, env=daemon.env_for_traps(), preexec_fn=turn_off)


def test_the_profile_lacks_the_costs_of_reloading_a_store(daemon):
    profile = real_profile(measure(daemon, "cpu"))
    assert REASON in profile["unavailable"]["cpu.store_forward.i64.latency"]["message"]
    assert not [key for key in profile["values"] if "store_forward" in key or ".atomic_" in key]
    assert MUL in profile["values"]


@needs_generator
def test_the_table_lacks_the_forms_that_store(daemon):
    table = json.loads(measure(daemon, "instructions"))["instructions"]
    disabled = {name for name, gap in table["unavailable"].items() if REASON in gap["message"]}
    assert disabled & {"mov m64, r64", "str x, [x, #imm]"}
    assert disabled & {"push r64", "stp x, x, [x, #imm]!"}
    assert table["forms"].keys() & {"mov r64, m64", "ldr x, [x, #imm]"}
    paths = [path for form in table["forms"].values() for path in form["paths"]]
    assert paths and not [path for path in paths if path["to"] == "memory"]


@needs_generator
def test_timing_a_block_warns(daemon):
    command = PROBECTL, "time", "--timeout=0.1"
    result = run(*command, input="nop", env=daemon.env_for_traps(), preexec_fn=turn_off)
    assert result.returncode == 0 and REASON in result.stderr
