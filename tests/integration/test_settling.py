"""From noisy figures to final ones: retries, healing, and what the user is told meanwhile."""

import json
import sys
import time

import pytest
from harness import BUILD, CLOCK, FIGURES, MUL, PROBECTL, eventually, output, run

ADD = "cpu.add.i64.latency"
NOISY = {**FIGURES, MUL: {"value": 3.3, "error": 1, "noisy": True}}
LATENCY = "mem.latency_ns"
SPOILED = {LATENCY: {"value": 700, "noisy": True}, "cpu.l3.usable": {"value": 4096, "noisy": True}}


def scopes(daemon):
    return [" ".join(call[:2]) for call in daemon.worker_calls()]


def words(text):
    return " ".join(text.split())


def test_only_what_is_noisy_is_retried_and_only_until_it_settles(daemon):
    daemon.script(cpu={"done": NOISY}, cpu_noisy={"done": {MUL: 3}}, memory={"done": {LATENCY: 80}})
    daemon.start("--min-interval", "0", probes="cpu,memory")
    result = daemon.ctl("get", MUL, "--settled")
    assert (result.stdout, result.stderr) == ("3\n", "")
    daemon.call("measure", "memory")
    assert scopes(daemon) == ["cpu full", "memory full", "cpu noisy", "memory full"]
    assert daemon.value(CLOCK) == 2.5 and daemon.triggers() == ["boot", "retry", "manual"]
    assert daemon.call("status")["waiting"] == []


def test_readings_pass_from_worker_to_worker_until_nothing_is_noisy(daemon):
    resumed = daemon.directory / "resumed-cpu"
    daemon.script(cpu={"done": NOISY, "save": "a"})
    daemon.start("--min-interval", "1000").call("measure")
    daemon.script(cpu={"done": FIGURES, "save": "b"})
    daemon.call("measure")
    assert resumed.read_text() == "aa"
    daemon.call("measure")
    assert resumed.read_text() == ""


def test_a_waiting_retry_holds_nobody_up(daemon):
    daemon.script(cpu={"done": NOISY}, cpu_noisy={"wait": True, "done": {}})
    daemon.start("--min-interval", "0")
    eventually(lambda: "cpu noisy" in scopes(daemon))
    assert daemon.ctl("--wait").returncode == 0
    assert daemon.call("measure")["outcome"] == "ok"
    assert [run["outcome"] for run in daemon.call("history")[-3:]] == ["ok"] * 3


def test_status_says_what_waits_for_what(daemon):
    daemon.script(cpu={"done": NOISY}, memory={"done": SPOILED})
    daemon.start("--min-interval", "1000", probes="cpu,memory")
    waiting = {entry["for"]: entry["keys"] for entry in daemon.call("status")["waiting"]}
    assert waiting == {"idle_core": [MUL], "quiet_machine": sorted(SPOILED)}
    screen = words(daemon.ctl("status").stdout)
    assert "1 figure waits for moments in which" in screen and f"thread is idle {MUL}" in screen
    assert '"probectl measure"' in screen and "2 figures wait for other programs" in screen
    saved = daemon.ctl("status", "--profile", daemon.run_dir / "profile").stdout
    assert "A saved profile does not change" in words(saved)


def test_a_noisy_figure_comes_with_a_warning(daemon):
    daemon.script(cpu={"done": NOISY})
    result = daemon.start("--min-interval", "1000").ctl("get", MUL)
    assert (result.returncode, result.stdout) == (0, "3.3\n") and f"{MUL} is noisy" in result.stderr
    assert "and 1 more are noisy" in daemon.ctl("get", "--json", "cpu.mul.*").stderr
    assert daemon.ctl("get", ADD).stderr == ""
    assert "may yet change" in daemon.ctl("fingerprint").stderr
    assert daemon.ctl("fingerprint", ADD).stderr == ""


def test_settled_gives_up_with_the_reason(daemon):
    daemon.script(cpu={"done": NOISY})
    result = daemon.start("--min-interval", "1000").ctl("get", MUL, "--settled", "--timeout", "0.1")
    assert (result.returncode, result.stdout) == (1, "")
    assert "not settled after 0.1 s: 1 figure waits for moments" in result.stderr
    result = daemon.ctl("--settled", "--profile", daemon.run_dir / "profile")
    assert result.returncode == 1 and "the saved profile is not settled" in result.stderr
    assert daemon.ctl("status", "--timeout", "1").returncode == 2
    assert daemon.ctl("--settled", "--timeout", "soon").returncode == 2


@pytest.mark.skipif(sys.platform != "linux", reason="makes up Linux's /proc")
def test_spoiled_figures_are_replaced_once_the_load_has_gone(daemon):
    healed = {LATENCY: 80}
    daemon.script(cpu={"done": FIGURES}, memory={"done": SPOILED}, memory_live={"done": healed})
    with daemon.load():
        daemon.start("--min-interval", "0", probes="cpu,memory")
        assert daemon.call("status")["settled"] and daemon.value(LATENCY) == 700
        time.sleep(5)  # two looks at the load; a slow machine only makes the test more lenient
        assert scopes(daemon) == ["cpu full", "memory full"]
    eventually(lambda: daemon.value(LATENCY) == 80)
    daemon.wait()
    assert scopes(daemon) == ["cpu full", "memory full", "memory live"]
    assert "cpu.l3.usable" not in daemon.keys() and daemon.call("status")["waiting"] == []


def test_once_retries_until_it_is_settled_and_healed(daemon):
    daemon.script(
        cpu={"done": NOISY, "save": "a"},
        cpu_noisy={"done": {MUL: 3}},
        memory={"done": SPOILED},
        memory_live={"done": {LATENCY: 80}},
    )
    command = daemon.command("--once", "--settle", "100", probes="cpu,memory")
    profile = json.loads(output(*command, env=daemon.env))
    assert profile["settled"] and profile["values"][LATENCY]["value"] == 80
    assert scopes(daemon) == ["cpu full", "memory full", "cpu noisy", "memory live"]
    assert (daemon.directory / "resumed-cpu").read_text() == "a"


@pytest.mark.skipif(sys.platform != "linux", reason="makes up Linux's /proc")
def test_once_measures_nothing_again_under_load(daemon):
    daemon.script(memory={"done": SPOILED})
    with daemon.load():
        result = run(*daemon.command("--once", "--settle", "2", probes="memory"), env=daemon.env)
    assert scopes(daemon) == ["memory full"] and "still noisy" in result.stderr


def test_once_with_no_time_to_settle_prints_what_it_has(daemon):
    daemon.script(cpu={"done": NOISY})
    result = run(*daemon.command("--once", "--settle", "0"), env=daemon.env)
    assert result.returncode == 0 and not json.loads(result.stdout)["settled"]
    assert scopes(daemon) == ["cpu full"] and "raise --settle" in result.stderr


def test_a_glob_is_not_final_while_a_group_is_pending(daemon):
    daemon.script(cpu={"done": FIGURES}, memory={"hold": True})
    daemon.start(wait=False, probes="cpu,memory")
    eventually(lambda: MUL in daemon.keys())
    for key, settled in ("cpu.*.latency", False), (MUL, True):
        assert json.loads(daemon.ctl("fingerprint", "--json", key).stdout)["settled"] == settled


def test_an_earlier_releases_values_give_way_to_this_ones(daemon):
    daemon.script(cpu={"done": {**FIGURES, MUL: 3.1}})
    daemon.start().stop()
    daemon.script(cpu={"done": FIGURES})
    daemon.start().call("measure")
    assert daemon.value(MUL) == 3.1
    daemon.stop()
    daemon.sql("DELETE FROM notes WHERE key = 'machine.method'")
    assert daemon.start().value(MUL) == 3.1
    daemon.call("measure")
    assert daemon.value(MUL) == 3


def profile_of(daemon, name, figures):
    daemon.script(cpu={"done": figures})
    daemon.put(name, output(*daemon.command("--once"), env=daemon.env))
    return daemon.directory / name


def test_a_fingerprint_of_some_keys_ignores_the_others(daemon):
    a, b = profile_of(daemon, "a", FIGURES), profile_of(daemon, "b", {**FIGURES, MUL: 4})

    def fingerprint(path, *keys):
        return output(PROBECTL, "fingerprint", "--profile", path, *keys).strip()

    assert fingerprint(a) == fingerprint(a, "*") == json.loads(a.read_text())["fingerprint"]
    assert fingerprint(a, ADD, "cpu.shl.*") == fingerprint(b, "cpu.shl.*", ADD, ADD, "gpu.f32.peak")
    assert len({fingerprint(a, MUL), fingerprint(b, MUL), fingerprint(a, ADD), fingerprint(a)}) == 4
    answer = json.loads(fingerprint(a, MUL, "--json"))
    assert answer == {"fingerprint": fingerprint(a, MUL), "settled": True}

    output(PROBECTL, "save", "--profile", a, a.with_suffix(".profile"))
    env = {**daemon.env, "PROBED_PROFILE": str(a.with_suffix(".profile"))}
    for key, expected in (MUL, fingerprint(a, MUL)), (CLOCK, "0" * 16):
        assert f"partial {expected}\n" in output(BUILD / "tests/client-shared", key, env=env)


@pytest.mark.parametrize(
    "key, says",
    [(CLOCK, "is live"), ("cpu.mul.i64.latncy", "did you mean"), ("gpu.f32.peak", "--probes")],
)
def test_a_fingerprint_of_nothing_is_refused(daemon, key, says):
    result = daemon.start().ctl("fingerprint", key)
    assert (result.returncode, result.stdout) == (1, "") and says in result.stderr


def test_diff_names_the_values_that_make_fingerprints_differ(daemon):
    key = "cpu.atomic_add.i64.rthroughput"
    a, b = (
        profile_of(daemon, name, {**FIGURES, key: {"value": value, "error": 0.1}})
        for name, value in (("a", 7.86), ("b", 7.89))
    )
    summary, _, row = output(PROBECTL, "diff", a, b).splitlines()
    assert "differ in 1 stable value" in summary and row.split()[0] == key
    assert list(json.loads(output(PROBECTL, "diff", "--json", a, b))) == [key]
