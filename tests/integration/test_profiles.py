"""Profiles that travel: save, pinning, verify and diff."""

import json
import os

import pytest
from harness import CLOCK, FIGURES, MUL, PROBECTL, run

PHYSICS = {
    **FIGURES,
    "cpu.cores.count": 2,
    "cpu.l1d.latency": 4,
    "cpu.l2.latency": 12,
    "cpu.l3.read.bandwidth": 30,
    "cpu.l3.read.bandwidth_all": 55,
    "cpu.fma.f32x8.latency": 4,
    "cpu.fma.f32x8.rthroughput": 0.5,
    "cpu.simd.f32.peak": 80,
    "cpu.simd.f32.peak_all": 160,
}


def ctl(*words, **options):
    return run(PROBECTL, *words, **options)


@pytest.fixture
def exported(daemon):
    daemon.script(cpu={"done": PHYSICS})
    daemon.start()
    path = daemon.directory / "export.json"
    path.write_text(daemon.ctl("export", "json").stdout)
    return path


def without_fractions(text):
    def number(digits):
        return float(digits) if float(digits) % 1 else int(float(digits))

    return json.dumps(json.loads(text, parse_float=number))


def backwards(text):
    return json.dumps(json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs))))


RESAVED = [
    lambda text: text.encode(),
    lambda text: backwards(text).encode(),
    lambda text: without_fractions(text).encode(),
    lambda text: text.replace("\n", "\r\n").replace("  ", "\t").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: text.replace('"format": 1', '"format": 1.0, "later": [{}]').encode(),
    lambda text: text.replace('"machine": {', '"machine": {"rack": "7", "My Note": "",').encode(),
    lambda text: text.replace('"devices": {', '"devices": {"fan": {"name": "x"}').encode(),
]


def test_json_saved_any_way_gives_the_very_file_that_the_daemon_published(daemon, exported):
    text, saved = exported.read_text(), daemon.directory / "saved"
    for resave in RESAVED:
        exported.write_bytes(resave(text))
        assert ctl("save", "--profile", exported, saved).returncode == 0
        assert saved.read_bytes() == (daemon.run_dir / "profile").read_bytes()
        saved.unlink()
    assert ctl("get", MUL, "--profile", "-", input=text).stdout == "3\n"


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda text: text[: len(text) // 2], "nor JSON: line"),
        (lambda text: "", "empty"),
        (lambda text: "[1, 2]", "not a profile"),
        (lambda text: "[" * 100 + "]" * 100, "nested"),
        (lambda text: text + " " * (8 << 20), "limit of 8 MiB"),
        (lambda text: text.replace('"value": 3.0', '"value": 2.0'), "integrity"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade probed"),
        (lambda text: text.replace('"format": 1', '"format": 1, "format": 1'), "duplicate"),
        (None, "No such file"),
    ],
)
def test_a_bad_pinned_file_is_an_error_and_loses_nothing(daemon, exported, damage, cause):
    if damage:
        exported.write_text(damage(exported.read_text()))
    else:
        exported.unlink()
    daemon.put("saved", "precious")
    daemon.env["PROBED_PROFILE"] = str(exported)
    for words in ["get", MUL], ["export", "env"], ["save", daemon.directory / "saved"]:
        result = daemon.ctl(*words)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr and str(exported) in result.stderr
    assert (daemon.directory / "saved").read_text() == "precious"


def test_nothing_is_saved_before_anything_is_measured(daemon):
    daemon.script(cpu={"hold": True})
    result = daemon.start(wait=False).ctl("save", daemon.directory / "saved")
    assert result.returncode == 1 and "--wait" in result.stderr
    assert not (daemon.directory / "saved").exists()


def test_save_writes_through_a_link_and_replaces_no_special_file(daemon, exported):
    link, pipe = daemon.directory / "link", daemon.directory / "pipe"
    link.symlink_to(exported)
    os.mkfifo(pipe)
    assert daemon.ctl("save", link).returncode == 0
    assert link.is_symlink() and exported.read_bytes() == (daemon.run_dir / "profile").read_bytes()
    assert "not a regular file" in daemon.ctl("save", pipe).stderr and pipe.is_fifo()


def edit(path, key, **fields):
    profile = json.loads(path.read_text())
    profile["values"][key].update(fields)
    path.write_text(json.dumps(profile))


def test_verify_passes_a_sound_profile_of_either_kind(daemon, exported):
    for path in exported, daemon.run_dir / "profile":
        result = ctl("verify", path)
        assert result.returncode == 0 and daemon.call("status")["fingerprint"] in result.stdout


@pytest.mark.parametrize(
    "key, fields, rule",
    [
        (MUL, {"value": 0.5}, "multiply cheaper than add"),
        ("cpu.l2.latency", {"value": 2}, "L2 faster than L1"),
        ("cpu.simd.f32.peak", {"value": 160}, "a peak above what the units allow"),
        ("cpu.simd.f32.peak_all", {"value": 320}, "a peak above what the units allow"),
        ("cpu.simd.f32.peak_all", {"value": 13}, "all cores slower than one"),
        ("cpu.l3.read.bandwidth_all", {"value": 5}, "all cores slower than one"),
        ("cpu.l3.read.bandwidth", {"error": 1707}, "an error larger than the figure"),
        (CLOCK, {"unit": "MHz"}, "wrong unit"),
        (CLOCK, {"unit": ""}, "wrong unit"),
        (CLOCK, {"value": 2500}, "out of range"),
        (CLOCK, {"value": None}, "not a finite figure"),
    ],
)
def test_verify_names_the_rule_that_is_broken(exported, key, fields, rule):
    edit(exported, key, **fields)
    result = ctl("verify", exported)
    assert result.returncode == 1 and f"{key}: {rule}" in result.stdout
    answer = json.loads(ctl("verify", "--json", exported).stdout)
    assert not answer["ok"] and answer["broken"].keys() == {"integrity", key}


@pytest.mark.parametrize(
    "figures, rejected",
    [
        ({"cpu.simd.f32.peak": 150}, "cpu.simd.f32.peak"),
        ({"cpu.l3.read.bandwidth_all": 5}, "cpu.l3.read.bandwidth_all"),
        ({"cpu.l3.read.bandwidth": {"value": 30, "error": 1707}}, "cpu.l3.read.bandwidth"),
        ({CLOCK: {"value": 1.3, "error": 0.65, "noisy": True}}, None),
        ({"cpu.l3.read.bandwidth_all": {"value": 10, "error": 9}}, None),
    ],
)
def test_the_daemon_publishes_only_what_verify_accepts(daemon, figures, rejected):
    daemon.script(cpu={"done": {**PHYSICS, **figures}})
    profile = daemon.start().call("profile")
    assert PHYSICS.keys() - profile["values"].keys() == ({rejected} if rejected else set())
    assert not rejected or profile["unavailable"][rejected]["code"] == "rejected"
    assert ctl("verify", daemon.run_dir / "profile").returncode == 0


def test_verify_accepts_an_error_that_rounding_raised(exported):
    edit(exported, "cpu.l3.read.bandwidth_all", value=41.7, error=42)
    assert json.loads(ctl("verify", "--json", exported).stdout)["broken"].keys() == {"integrity"}


def test_diff_shows_only_what_passes_the_error_bounds(daemon, exported):
    assert "Nothing differs" in daemon.ctl("diff", exported).stdout
    changes = {CLOCK: 2.52, "cpu.simd.f32.peak": 100, "cpu.clock.max": 2}
    daemon.script(cpu={"done": {**PHYSICS, **changes}})
    daemon.call("measure")

    found = json.loads(daemon.ctl("diff", "--json", exported).stdout)
    assert found.keys() == {"cpu.simd.f32.peak", "cpu.clock.max"}
    assert found["cpu.clock.max"]["a"] is None
    row = ctl("diff", exported, daemon.run_dir / "profile").stdout.splitlines()[-1]
    assert row.split() == "cpu.simd.f32.peak 80 GFLOPS 100 GFLOPS +25.0% live".split()
