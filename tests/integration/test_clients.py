"""Clients that are many, slow, greedy or oddly spoken."""

import itertools
import os
import random
import resource
import struct
import threading
from pathlib import Path

import msgpack
import pytest
from harness import FIGURES, MUL, Client, RpcError, eventually, linux_only

GET = msgpack.packb([0, 1, "get", [MUL]])
PROFILE = msgpack.packb([0, 1, "profile", []])


@pytest.fixture(autouse=True)
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 4096:
        pytest.skip("the hard limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def limited(soft, hard):
    return ["sh", "-c", f'ulimit -Sn {soft} && ulimit -Hn {hard} && exec "$0" "$@"']


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def crowd(daemon, count):
    """Each has been answered or refused before the next comes, so that no backlog fills."""
    answers = []
    for _ in range(count):
        client = daemon.connect()
        try:
            client.socket.sendall(GET)
        except BrokenPipeError:
            pass
        answers.append(client.receive())
    return answers


def test_a_users_clients_are_all_served_up_to_the_limit(daemon):
    daemon.start(wrapper=limited(1024, 4096))
    answers = crowd(daemon, 2048)
    assert [answer[2] for answer in answers[:-1]] == [None] * 2047  # start() holds one
    assert answers[-1] == [1, 0, [1, "limit: a user may have at most 2048 connections"], None]
    assert "at most 2048 connections" in daemon.ctl("status").stderr

    for client in daemon.clients[:1000]:
        client.socket.sendall(GET)
    assert all(client.receive()[3][MUL]["value"] == 3 for client in daemon.clients[:1000])
    daemon.clients.pop(0).close()
    eventually(lambda: daemon.ctl("get", MUL).stdout == "3\n")


def test_a_full_daemon_still_measures_and_makes_room_for_another_user(daemon, as_nobody):
    daemon.start(wrapper=limited(100, 100))
    assert "descriptors for only 60" in crowd(daemon, 70)[-1][2][1]
    run = daemon.clients[0].call("measure")
    assert (run["outcome"], run["stored"]) == ("ok", True)

    os.seteuid(as_nobody["user"])
    try:
        other = daemon.connect()
    finally:
        os.seteuid(0)
    assert MUL in other.call("get", MUL)
    assert "descriptors" in daemon.clients[59].receive()[2][1]


@linux_only("uses prlimit")
def test_having_no_descriptor_at_all_is_survived(daemon):
    pid = daemon.start().process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    waiting = daemon.connect()
    waiting.socket.sendall(GET)
    for _ in range(3):
        assert MUL in daemon.clients[0].call("get", MUL)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert waiting.receive()[3][MUL]["value"] == 3


def resident_mib(daemon):
    pages = int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


@linux_only("reads /proc")
def test_clients_that_never_read_are_cut_off_before_they_grow_the_daemon(daemon):
    many = {f"cpu.op{i}.i64.latency": 1 for i in range(300)}
    daemon.script(cpu={"done": {**FIGURES, **many}})
    # Memory that a sanitizer holds back is not the daemon's.
    daemon.env["ASAN_OPTIONS"] = "quarantine_size_mb=0"
    daemon.start()
    before, open_before = resident_mib(daemon), descriptors(daemon)
    for _ in range(300):
        daemon.connect().socket.sendall(PROFILE * 100)  # 8 MB of replies each
    assert MUL in daemon.clients[0].call("get", MUL)
    eventually(lambda: daemon.value(MUL) and descriptors(daemon) < open_before + 40)
    assert resident_mib(daemon) < before + 150


@linux_only("reads /proc")
def test_a_flood_a_dribble_and_a_vanishing_act_leave_others_served(daemon):
    daemon.start()
    open_before = descriptors(daemon)
    done = threading.Event()

    def flood(client):
        batch = msgpack.packb([0, 1, "get", ["*" + "?" * 12 + "x"] * 32]) * 50
        while not done.is_set():
            client.socket.sendall(batch)
            assert all(client.receive()[2] for _ in range(50))
        client.close()

    flooders = [threading.Thread(target=flood, args=[daemon.connect()]) for _ in range(4)]
    for flooder in flooders:
        flooder.start()
    try:
        dribbler = daemon.connect()
        for size in range(len(GET)):
            dribbler.socket.sendall(GET[size:][:1])
            vanishing = Client(daemon.socket_path)
            vanishing.socket.sendall(PROFILE * size + GET[:size])
            vanishing.close()
            assert daemon.value(MUL) == 3
        assert dribbler.receive()[3][MUL]["value"] == 3
        dribbler.close()
    finally:
        done.set()
        for flooder in flooders:
            flooder.join()
    eventually(lambda: descriptors(daemon) <= open_before)


def test_measure_has_a_rate_limit_that_says_when_to_return(daemon):
    daemon.start().worker.write_text("#!/bin/sh\nexit 1\n")  # the quickest of runs
    with pytest.raises(RpcError, match=r"limit: after 100 runs .* try again in \d+ s"):
        for accepted in range(110):
            daemon.call("measure")
    assert accepted >= 100


def spell(value, pick):
    """MessagePack in any of the forms that can hold the value."""
    if isinstance(value, str):
        text = value.encode()
        forms = [(0xD9, "B"), (0xDA, "H"), (0xDB, "I"), (0xC4, "B"), (0xC5, "H"), (0xC6, "I")]
        heads = [struct.pack(">B" + size, tag, len(text)) for tag, size in forms]
        return pick(heads + [bytes([0xA0 + len(text)])]) + text
    if isinstance(value, int):
        forms = [*zip(range(0xCC, 0xD4), "BHIQbhiq"), (0xCA, "f"), (0xCB, "d")]
        wholes = [struct.pack(">B" + size, tag, value) for tag, size in forms]
        return pick(wholes + [bytes([value])])
    short, wide = (0x80, 0xDE) if isinstance(value, dict) else (0x90, 0xDC)
    items = itertools.chain(*value.items()) if isinstance(value, dict) else value
    count = len(value)
    heads = [struct.pack(">BH", wide, count), struct.pack(">BI", wide + 1, count)]
    return pick(heads + [bytes([short + count])]) + b"".join(spell(item, pick) for item in items)


@pytest.mark.parametrize(
    "request_",
    [
        [0, 7, "get", [MUL, "cpu.add.*"]],
        [0, 0, "history", [{"key": MUL, "limit": 1}]],
        [0, 127, "roofline", [{"flops": 100, "threads": 2, "type": "f32"}]],
    ],
)
def test_every_spelling_split_anywhere_gives_the_same_answer(daemon, request_):
    daemon.script(cpu={"done": {**FIGURES, "cpu.simd.f32.peak": 50}})
    client = daemon.start().connect()
    client.send(*request_)
    expected = client.receive()
    assert expected[2] is None

    seeded = random.Random(1)
    for _ in range(300):
        spelt = spell(request_, seeded.choice)
        cut = seeded.randrange(len(spelt))
        client.socket.sendall(spelt[:cut])
        daemon.clients[0].call("status")  # by now the first part has been read alone
        client.socket.sendall(spelt[cut:])
        assert client.receive() == expected, spelt


@pytest.mark.parametrize(
    "params, text",
    [([MUL] * 1025, "1024 keys"), (["*"] * 33, "32 globs"), (["x" * 128], "127 bytes")],
)
def test_get_states_its_limits(daemon, params, text):
    with pytest.raises(RpcError, match=f"limit: .*{text}"):
        daemon.start().call("get", *params)


def test_evictions_and_a_stop_while_two_users_are_owed_answers(daemon, as_nobody):
    daemon.start(wrapper=limited(100, 100))
    daemon.script(cpu={"hold": True, "done": FIGURES})
    methods = ["subscribe", "measure", "history", "profile"]
    owed = b"".join(msgpack.packb([0, 1, method, []]) for method in methods)
    for _ in range(55):
        client = daemon.connect()
        client.socket.sendall(owed * 20)
        assert client.receive()[2] is None

    os.seteuid(as_nobody["user"])
    try:
        others = [daemon.connect() for _ in range(25)]
    finally:
        os.seteuid(0)
    for other in others:
        assert MUL in other.call("get", MUL)
        other.socket.sendall(owed * 20)
    daemon.stop()  # which must be clean
