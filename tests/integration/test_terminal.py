"""What people see: show, colour and progress."""

import json
import os
import pty
import re
import subprocess
import termios

import pytest
from harness import FIGURES, MUL, PROBECTL, run

MEMORY = {
    "cpu.l1d.usable": 32768,
    "mem.read.bandwidth": {"value": 12, "noisy": True},
    **{f"cpu.curve.{size}.latency_ns": ns for size, ns in [(32768, 1), (4096, 1), (1 << 26, 90)]},
    "cpu.curve.4096.bandwidth": 100,
}


@pytest.fixture
def served(daemon):
    daemon.script(cpu={"done": FIGURES}, memory={"done": MEMORY})
    return daemon.start(probes="cpu,memory")


def on_terminal(daemon, *words, program=PROBECTL, until=None, columns=0, **variables):
    """All that the program writes. Once `until` has appeared, a held worker is released."""
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    env = {**daemon.env, "TERM": "xterm", "NO_COLOR": "", **variables}
    process = subprocess.Popen([program, *words], stdout=terminal, stderr=terminal, env=env)
    os.close(terminal)
    seen = b""
    try:
        while data := os.read(master, 4096):
            seen += data
            if until and until in seen:
                daemon.release()
    except OSError:
        pass  # how Linux ends a terminal's output
    os.close(master)
    assert process.wait() == 0
    return seen.decode().replace("\r\n", "\n")


def test_show_has_tables_and_the_curve(served):
    lines = [line.split() for line in served.ctl("show").stdout.splitlines()]
    assert "cpu.mul.i64 3.00 cycles - - 300".split() in lines
    assert ["mem.read.bandwidth", "~12", "GB/s"] in [line[:3] for line in lines]

    small, first_level, large = [line for line in lines if "█" in "".join(line)]
    assert small[:2] + first_level[:3] + large[:2] == "4 KiB L1d 32 KiB 64 MiB".split()
    assert len(small[3]) < len(large[3]) == len(small[5])


def test_show_takes_one_group(served):
    assert json.loads(served.ctl("show", "memory", "--json").stdout).keys() == MEMORY.keys()
    assert MUL not in served.ctl("show", "memory").stdout
    assert "turned off by --probes" in served.ctl("show", "gpu").stdout
    assert served.ctl("show", "cpus").returncode == 2


def test_colour_is_only_for_a_terminal_and_moves_nothing(served):
    plain = served.ctl("show").stdout
    painted = on_terminal(served, "show")
    assert "\033" not in plain and "\033[" in painted
    assert re.sub("\033\\[\\d+m", "", painted) == plain
    assert on_terminal(served, "show", NO_COLOR="1") == plain
    assert on_terminal(served, "show", TERM="dumb") == plain


def test_measuring_shows_progress_on_a_terminal_alone(served):
    assert served.ctl("measure").stderr == ""
    served.script(cpu={"hold": True, "done": FIGURES})
    assert "\033[Krun 3: ok" in on_terminal(served, "measure", "cpu", until=b"s  cpu")


def test_once_shows_progress_on_a_terminal_alone(daemon):
    daemon.script(cpu={"progress": "peaks\033\n" + "é" * 80, "done": FIGURES})
    probed, *words = daemon.command("--once")
    *lines, profile = on_terminal(daemon, *words, program=probed).split("\r\033[K")
    assert lines == ["", "measuring cpu", "measuring cpu: peaks??" + "é" * 28]
    assert json.loads(profile)["values"][MUL]["value"] == 3
    assert "measuring" not in on_terminal(daemon, *words, program=probed, TERM="dumb")
    assert run(probed, *words, env={**daemon.env, "TERM": "xterm"}).stderr == ""


def test_a_narrow_terminal_loses_no_word_and_wraps_no_line(served):
    wide = served.ctl("show", "memory").stdout
    narrow = on_terminal(served, "show", "memory", columns=64, NO_COLOR="1")
    assert max(map(len, narrow.splitlines())) <= 64 < max(map(len, wide.splitlines()))
    assert re.findall(r"\w+", narrow) == re.findall(r"\w+", wide)

    served.script(cpu={"hold": True, "done": FIGURES})
    progress = on_terminal(served, "measure", "cpu", until=b"s  c", columns=10)
    assert "s  c" in progress and "s  cp" not in progress
