import json
import shutil

import pytest
from harness import MUL, PROBECTL, PROBED, run


def assert_one_line(result, status, *parts):
    assert result.returncode == status
    assert result.stderr.count("\n") == 1, result.stderr
    for part in parts:
        assert str(part) in result.stderr


def test_status_is_one_screen(daemon):
    screen = daemon.start().ctl("status", "--wait").stdout
    rows = [line.split() for line in screen.splitlines()]
    assert ["mul", "300", "3.00", "cycles", "-"] in rows
    assert ["Thermal", "unknown"] in [row[:2] for row in rows]
    assert "at 2.5 GHz" in screen and "turned off by --probes" in screen


def test_get_prints_a_bare_number_a_table_or_json(daemon):
    assert daemon.start().ctl("get", MUL).stdout == "3\n"
    assert daemon.ctl("get", "cpu.mul.*.l*").stdout.split() == [MUL, "3", "cycles", "+/-", "0.01"]
    assert json.loads(daemon.ctl("--json", "get", "*").stdout) == daemon.call("get", "*")


def test_measure_and_history(daemon):
    assert daemon.start().ctl("measure", "cpu").stdout.startswith("run 2: ok")
    assert [line.split()[3] for line in daemon.ctl("history").stdout.splitlines()[1:]] == [
        "manual",
        "boot",
    ]
    [latest] = json.loads(daemon.ctl("history", MUL, "--limit", "1", "--json").stdout)
    assert (latest["id"], latest["record"]["value"]) == (2, 3)
    daemon.script(cpu={"exit": 9})
    assert_one_line(daemon.ctl("measure"), 1, "status 9")


def test_watch_ends_when_its_reader_does(daemon):
    result = run("sh", "-c", '"$0" watch | head -n 1', PROBECTL, env=daemon.start().env)
    assert "generation" in result.stdout and result.stderr == ""


def test_a_saved_profile_answers_like_the_daemon(daemon):
    live = daemon.start().ctl("get", "*").stdout
    daemon.stop()
    assert daemon.ctl("get", "*", "--profile", daemon.run_dir / "profile").stdout == live


@pytest.mark.parametrize(
    "words, status, says",
    [
        (["get", "cpu.mul.i64.latncy"], 1, f"did you mean {MUL}?"),
        (["get", "mul.i64.latency"], 1, f"did you mean {MUL}?"),
        (["get", MUL, "gpu.f32.peak"], 1, "--probes"),
        (["get", "--json", MUL, "gpu.f32.peak"], 1, "--probes"),
        (["get", "\x1b[2J"], 1, "no key matches ?[2J"),
        (["stats"], 2, "did you mean status?"),
        (["status", "--jsn"], 2, "did you mean --json?"),
        (["status", "--js"], 2, "unknown option"),
        (["status", "--limit=3"], 2, "does not take"),
        (["status", "--profile"], 2, "needs a value"),
        (["get"], 2, "usage: probectl get KEY"),
        (["measure", "disk"], 2, "the groups are"),
        (["history", "--limit", "many"], 2, "takes a number"),
    ],
)
def test_probectl_mistakes(daemon, words, status, says):
    assert_one_line(daemon.start().ctl(*words), status, says)


@pytest.mark.parametrize(
    "options, says",
    [
        (["--probe", "cpu"], "did you mean --probes?"),
        (["--probes", "cpu,"], "the groups are"),
        (["--once=1"], "takes no value"),
        (["--deadline", "-1"], "takes a number"),
        (["status"], "probectl"),
    ],
)
def test_probed_mistakes(daemon, options, says):
    assert_one_line(run(PROBED, *options, env=daemon.env), 2, says)


def test_no_daemon(daemon):
    assert_one_line(daemon.ctl("status"), 3, daemon.socket_path, "start")


@pytest.mark.parametrize("other", ["--run-dir", "--state-dir"])
def test_a_second_daemon_leaves_the_first_alone(daemon, other):
    daemon.start()
    second = run(*daemon.command(other, daemon.directory / "other"), env=daemon.env)
    assert_one_line(second, 1, "another probed")
    assert daemon.value(MUL) == 3


def test_a_stale_socket_is_replaced(daemon):
    daemon.start().kill()
    assert daemon.socket_path.exists()
    assert_one_line(daemon.ctl("status"), 3, "no daemon")
    assert daemon.start().value(MUL) == 3


def test_a_file_in_the_sockets_place_is_kept(daemon):
    daemon.put("run/probed.sock", "precious")
    assert_one_line(run(*daemon.command(), env=daemon.env), 1, "not a socket")
    assert daemon.socket_path.read_text() == "precious"


def test_an_overlong_socket_path(daemon):
    deep = daemon.directory / ("x" * 120)
    assert_one_line(run(*daemon.command("--run-dir", deep), env=daemon.env), 1, "too long")
    assert_one_line(daemon.ctl("status", "--run-dir", deep), 1, "too long", "shorter")
    assert not deep.exists()


def test_an_unwritable_directory(daemon, as_nobody):
    probed = shutil.copy(PROBED, daemon.directory)
    result = run(probed, env=daemon.env, **as_nobody)
    assert_one_line(result, 1, daemon.run_dir, "Permission denied", "--run-dir")


def test_help_is_also_a_word_and_lost_output_is_an_error(daemon):
    assert daemon.ctl("help").stdout == daemon.ctl("--help").stdout != ""
    closed = run("sh", "-c", '"$0" --help >&-', PROBECTL)
    assert closed.returncode == 1 and "cannot write the output" in closed.stderr


def test_diff_refuses_a_second_b(daemon):
    refused = daemon.ctl("diff", "a", "b", "--profile", "c")
    assert refused.returncode == 2 and "stand in for B" in refused.stderr
