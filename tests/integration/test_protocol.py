import shutil
import socket

import msgpack
import pytest
from harness import CLOCK, FIGURES, MUL, PROBECTL, RpcError, eventually, run

RECORD = {"value", "unit", "error", "origin", "stable", "noisy", "measured_at", "thermal_state"}


def test_get_takes_keys_and_globs(daemon):
    daemon.start()
    records = daemon.call("get", "*.ratio", MUL, MUL, "cpu.absent")
    values = {key.removeprefix("cpu."): record["value"] for key, record in records.items()}
    assert values == {
        "add.i64.ratio": 100,
        "mul.i64.ratio": 300,
        "shl.i64.ratio": 100,
        "mul.i64.latency": 3,
    }
    assert records[MUL].keys() == RECORD
    assert (records[MUL]["unit"], records[MUL]["stable"]) == ("cycles", True)


def test_status_and_profile_agree(daemon):
    daemon.start()
    status, profile = daemon.call("status"), daemon.call("profile")
    for field in ("generation", "fingerprint", "settled"):
        assert status[field] == profile[field]
    assert (status["protocol"], profile["format"], status["settled"]) == (1, 1, True)
    assert status["thermal"] == {"state": "unknown", "celsius": None}
    assert status["last_run"] == daemon.call("history")[0]
    assert profile["unavailable"]["gpu"]["code"] == "disabled"


@pytest.mark.parametrize(
    "method, params, kind, text",
    [
        ("gte", [], 1, "unknown_method: "),
        (7, [], 1, "unknown_method: "),
        ("get", [], 1, "bad_params: "),
        ("get", [[MUL]], 1, "bad_params: "),
        ("get", ["cpu.mul.i64.latncy"], 1, f"unknown_key: .*did you mean {MUL}"),
        ("get", [MUL + "\0"], 1, "unknown_key: "),
        ("get", ["gpu.f32.peak"], 0, "unavailable: .*--probes"),
        ("get", ["x" * 200], 1, "limit: "),
        ("get", ["*"] * 33, 1, "limit: "),
        ("status", [1], 1, "bad_params: "),
        ("history", [{"limit": -1}], 1, "bad_params: "),
        ("history", [{"limit": 10**6}], 1, "limit: "),
        ("history", [{"key": "'; DROP TABLE runs; --"}], 1, "unknown_key: "),
        ("history", [dict.fromkeys(map(str, range(65)))], 1, "limit: .*64 fields"),
        ("roofline", [dict.fromkeys(map(str, range(65)))], 1, "limit: .*64 fields"),
        ("measure", ["cpus"], 1, "bad_params: "),
        ("measure", ["gpu"], 0, "unavailable: "),
    ],
)
def test_errors_name_their_cause_and_keep_the_connection(daemon, method, params, kind, text):
    client = daemon.start().connect()
    with pytest.raises(RpcError, match="^" + text) as error:
        client.call(method, *params)
    assert error.value.kind == kind
    assert MUL in client.call("get", MUL)


def test_pipelined_requests_are_answered_during_a_measurement(daemon):
    client = daemon.start().connect()
    daemon.script(cpu={"hold": True, "done": {**FIGURES, CLOCK: 2}})
    client.send(0, 0, "measure", [])
    client.socket.sendall(b"".join(msgpack.packb([0, i, "get", [CLOCK]]) for i in range(1, 501)))
    for i in range(1, 501):
        _, answered, _, result = client.receive()
        assert (answered, result[CLOCK]["value"]) == (i, 2.5)
    assert client.call("status")["measuring"]

    daemon.release()
    _, answered, _, result = client.receive()
    assert (answered, result["trigger"], result["stored"]) == (0, "manual", True)
    assert daemon.value(CLOCK) == 2


def test_a_caller_may_leave_before_its_answer(daemon):
    client = daemon.start().connect()
    # In this order: once an answer finds the client gone, the rest of its requests are dropped.
    client.send(0, 1, "measure", [])
    client.send(0, 2, "history", [])
    client.close()
    eventually(lambda: daemon.triggers() == ["boot", "manual"])


def test_neovim_style_opening_split_at_every_byte(daemon):
    client = daemon.start().connect()
    stream = msgpack.packb([2, b"nvim_set_client_info", [{}]])
    for byte in stream + msgpack.packb([0, 2**32 - 1, b"get", [MUL.encode()]]):
        client.socket.sendall(bytes([byte]))
    assert client.receive() == [1, 2**32 - 1, None, daemon.call("get", MUL)]


def test_a_client_that_has_finished_writing_still_gets_answers(daemon):
    client = daemon.start().connect()
    client.send(0, 1, "measure", [])
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive()[3]["outcome"] == "ok"
    assert client.receive() is None


@pytest.mark.parametrize(
    "data, word",
    [(b"\xdd\x01\0\0\0", "limit"), (b"\x91" * 40, "limit"), (b"GET / HTTP/1.1\r\n", "bad_params")],
)
def test_a_broken_stream_ends_with_a_reason(daemon, data, word):
    client = daemon.start().connect()
    client.socket.sendall(data)
    assert client.receive()[2][1].startswith(word)
    assert client.receive() is None


def test_a_client_that_does_not_read_is_held_back_and_loses_nothing(daemon):
    client = daemon.start().connect()
    request = msgpack.packb([0, 1, "profile", []])
    client.socket.settimeout(0.5)
    sent = 0
    with pytest.raises(socket.timeout):
        while sent < 10**7:
            sent += client.socket.send((request * 1000)[sent % len(request) :])
    assert daemon.value(MUL) == 3
    client.socket.settimeout(120)
    for _ in range(sent // len(request)):
        assert client.receive()[2] is None


def test_only_the_daemons_own_people_may_measure(daemon, as_nobody):
    daemon.start()
    probectl = shutil.copy(PROBECTL, daemon.directory)
    assert run(probectl, "get", MUL, env=daemon.env, **as_nobody).stdout == "3\n"
    refused = run(probectl, "measure", env=daemon.env, **as_nobody)
    assert refused.returncode == 1 and "only root" in refused.stderr
    assert daemon.triggers() == ["boot"]
    member = {**as_nobody, "extra_groups": [0]}
    assert run(probectl, "measure", env=daemon.env, **member).returncode == 0
