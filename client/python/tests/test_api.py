"""These read the made-up machine that tests/integration/test_bindings.py serves. Run that."""

import copy
import gc
import signal

import pytest

import probed
from probed import ErrorCode

MUL = "cpu.mul.i64.latency"


def test_a_profile_is_a_mapping_of_figures():
    profile = probed.Profile.open()
    figure = profile[MUL]
    assert (figure.key, figure.value, figure.unit) == (MUL, 3, "cycles")
    assert (figure.origin, figure.stable, figure.noisy) == ("measured", True, False)
    assert (profile.value(MUL, 7), profile.value("cpu.none", 7), profile.get("x")) == (3, 7, None)
    assert MUL in profile and list(profile) == sorted(profile) and len(profile) == len(set(profile))
    assert 1 not in profile and "a\0" not in profile
    assert profile.find("cpu.?ul.*cy") == [figure]
    assert profile.description["machine.probed_version"] == probed.library_version()
    assert profile.is_settled and profile.is_current and profile.generation > 0


@pytest.mark.parametrize(
    "key, code, reason",
    [
        ("cpu.mul.i64.latncy", ErrorCode.UNKNOWN_KEY, f"did you mean {MUL}"),
        ("gpu.fma32.rate", ErrorCode.UNAVAILABLE, "disabled"),
        ("cpu.*", ErrorCode.UNKNOWN_KEY, "is a glob"),
    ],
)
def test_an_absent_figure_has_a_reason(key, code, reason):
    with pytest.raises(KeyError, match=reason) as caught:
        probed.Profile.open()[key]
    assert caught.value.code == code


def test_fingerprints_cover_what_is_named():
    profile = probed.Profile.open()
    assert profile.fingerprint("*") == profile.fingerprint() != profile.fingerprint(MUL)
    with pytest.raises(probed.AbsentError):
        profile.fingerprint("cpu.clock.*")


def test_the_roofline_predicts_or_refuses():
    profile = probed.Profile.open()
    found = profile.roofline(flops=2e11)
    assert (found.seconds, found.bound) == (2, "compute")
    with pytest.raises(probed.Error):
        profile.roofline(flops=-1)
    with pytest.raises(ValueError):
        profile.roofline(flops=1, threads=-1)


def test_misuse_cannot_reach_the_library(tmp_path):
    with pytest.raises(ValueError):
        probed.Profile.open().value(MUL + "\0", 0)
    with pytest.raises(TypeError):
        copy.copy(probed.Profile.open())
    with pytest.raises(TypeError):
        probed.Table.open().predict(4)
    with pytest.raises(probed.Error, match="absent"):
        probed.Profile.open(tmp_path / "absent")


def test_the_table_gives_costs_and_predictions():
    table = probed.Table.open()
    form = table["MUL x,x,x"]
    assert [path.source for path in table.paths(form.name)] == ["op2", "op3"]
    assert table["ldr x, [x, #imm]"].latency is None and len(table) == 9 and table.is_settled
    with pytest.raises(probed.AbsentError, match="privileged"):
        table["hlt"]

    cost = table.predict(bytes.fromhex("007c009b 210002ca"))  # mul x0, x0, x0; eor x1, x1, x2
    del table
    gc.collect()
    assert (form.name, form.latency, form.rthroughput) == ("mul x, x, x", 4, 1)
    assert (cost.cycles, cost.bound, cost.unknown) == (4, "dependency", ("eor x, x, x",))


def test_a_prediction_has_an_error_a_limit_and_assumptions():
    cost = probed.Table.open().predict(bytes.fromhex("007c009b"))  # mul x0, x0, x0
    assert (cost.error, cost.limit) == (2, "a dependency chain")  # half, as the model is unfitted
    repeated, unfitted = cost.assumes
    assert repeated == "The block is repeated back to back." and "not fitted" in unfitted


def test_the_timer_runs_every_function():
    called = set()
    choice = probed.Timer().pick_fastest([lambda: called.add(0), lambda: called.add(1)], 2000)
    assert called == {0, 1} and choice.index in called and choice.timing.cycles > 0
    assert len(choice.timings) == 2 and all(each.cycles > 0 for each in choice.timings)
    assert choice.timing.cycles == min(each.cycles for each in choice.timings)


def test_an_exception_reaches_the_caller():
    timer = probed.Timer()
    with pytest.raises(ZeroDivisionError):
        timer.time(lambda: 1 / 0, 10)
    with pytest.raises(KeyboardInterrupt):
        timer.time(lambda: signal.raise_signal(signal.SIGINT), 10)
    with pytest.raises(RuntimeError, match="in use"):
        timer.time(lambda: timer.time(int), 10)
    with pytest.raises(probed.Error, match="no function"):
        timer.pick_fastest([])
