"""The real probes on this chip, whatever it is: what must be there, and what holds on any chip."""

import csv
import json
import os
import platform
import re
import sys

import pytest
from harness import BUILD, MUL, PROBECTL, ROOT, need, output, real_profile, run

WITH_TABLES = "x86_64", "aarch64", "arm64", "riscv64"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's affinity")


def once(daemon, probes, *wrapper, options=("--settle", "0"), **variables):
    command = daemon.command("--once", *options, probes=probes, fake=False)
    text = output(*wrapper, *command, env={**daemon.env, **variables})
    output(PROBECTL, "verify", "-", input=text)
    return real_profile(text)


def assert_present(profile, *keys):
    assert [key for key in keys if key not in profile["values"]] == [], profile["unavailable"]


def assert_present_unless(profile, key, prefix, reason):
    if key not in profile["values"]:
        assert re.search(reason, profile["unavailable"][prefix]["message"]), key


@pytest.mark.skipif(platform.machine() not in WITH_TABLES, reason="the ISA has no table")
def test_the_whole_table(daemon):
    """It waits, since a figure that other tests' load makes implausible is measured again."""
    profile = once(daemon, "cpu,memory", options=())
    values = profile["values"]
    assert_present(
        profile,
        *(f"cpu.{op}.i64.{p}" for op in ("add", "mul", "shl") for p in ("latency", "rthroughput")),
        *(f"cpu.simd.{t}.{p}" for t in ("f32", "f64") for p in ("peak", "peak_all", "per_cycle")),
        *(f"cpu.{c}.latency" for c in ("l1d", "l2") if f"cpu.{c}.size" in values),
        *(f"mem.{k}.bandwidth{a}" for k in ("read", "write", "copy") for a in ("", "_all")),
        *(f"mem.read_{size}.{state}_ns" for size in ("4k", "256k") for state in ("cold", "warm")),
        *("cpu.issue.width", "cpu.issue.instructions", "cpu.mispredict.penalty", "mem.latency_ns"),
    )
    if values["cpu.cores.usable"]["value"] > 1:
        assert_present(profile, "cpu.core_to_core.latency_ns", "cpu.thread_wake.latency_ns")
    for kind in "f16", "bf16", "i8":
        assert_present_unless(profile, f"cpu.simd.{kind}.peak", f"cpu.simd.{kind}", "no multiply")
    assert_present_unless(profile, "mem.nontemporal.threshold", "mem.nontemporal", "win|no such")
    for key, gap in profile["unavailable"].items():
        assert gap["code"] in ("unsupported", "disabled") or "shows no step" in gap["message"], key

    def least(key):
        return values[key]["value"] - values[key]["error"]

    def most(key):
        return values[key]["value"] + values[key]["error"]

    assert least("cpu.add.i64.latency") <= 1 <= most("cpu.add.i64.latency")
    assert most(MUL) >= 2 and least("cpu.add.i64.rthroughput") <= 1
    assert least("cpu.issue.instructions") <= most("cpu.issue.width")
    assert values["mem.latency_ns"]["value"] > 5 * values["cpu.curve.4096.latency_ns"]["value"]


def test_record_writes_the_readings_of_every_stable_figure(daemon):
    path = daemon.directory / "readings.csv"
    values = once(daemon, "cpu", options=("--settle", "0", "--record", path))["values"]
    with open(path, newline="") as recording:
        rows = list(csv.DictReader(recording))
    timed = {row["key"] for row in rows if float(row["ns"]) > 0 and float(row["cycle0"]) > 0}
    measured = {key for key, v in values.items() if v["stable"] and v["origin"] == "measured"}
    assert MUL in measured and measured <= timed

    result = run(*daemon.command("--once", "--record", path / "file"), env=daemon.env)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot write {path}/file: Not a directory" in result.stderr


@linux_only
def test_figures_measured_beside_other_programs_are_noisy(daemon):
    with daemon.load():
        values = once(daemon, "cpu")["values"]
    assert values["cpu.simd.f32.peak"]["noisy"] and values["cpu.clock.current"]["noisy"]
    assert not values["cpu.tick.frequency"]["noisy"] and not values["cpu.cores.usable"]["noisy"]
    assert not once(daemon, "cpu")["values"]["cpu.clock.current"]["noisy"]


@linux_only
def test_the_affinity_mask_is_respected(daemon):
    need("taskset")
    cpu = max(os.sched_getaffinity(0))
    profile = once(daemon, "cpu,memory", "taskset", "-c", cpu)
    assert profile["machine"]["cpus"] == str(cpu)
    assert profile["values"]["cpu.threads.count"]["value"] == 1
    assert profile["unavailable"]["cpu.core_to_core"]["code"] == "unsupported"


@pytest.mark.plain_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates this build's older relatives")
@pytest.mark.parametrize("cpu, popcnt", [("qemu64", False), ("Nehalem", True)])
def test_this_build_runs_on_a_cpu_without_avx(daemon, cpu, popcnt):
    need("qemu-x86_64")
    worker = BUILD / "daemon/probed-worker"
    daemon.worker.write_text(f'#!/bin/sh\nexec qemu-x86_64 -cpu {cpu} "{worker}" "$@"\n')
    command = daemon.command("--once", "--settle", "0", probes="cpu,memory,matrix")
    profile = real_profile(output(*command, env=daemon.env))
    values = profile["values"]
    assert values["cpu.feature.avx.present"]["value"] == 0
    assert values["cpu.feature.popcnt.present"]["value"] == popcnt
    assert not [key for key in values if key.startswith("cpu.fma.") or "f32x8" in key]
    assert_present(profile, "cpu.mul.f32x4.latency", "cpu.simd.f32.peak")
    assert "wrong" not in json.dumps(profile["unavailable"])


def test_unreported_caches_give_reasons_and_still_a_curve(daemon):
    profile = once(daemon, "memory", HWLOC_SYNTHETIC="core:1 pu:1")
    assert not [key for key in profile["values"] if key.startswith(("cpu.l1", "cpu.l2", "cpu.l3"))]
    assert "no such cache" in profile["unavailable"]["cpu.l2"]["message"]
    assert "cpu.curve.65536.bandwidth" in profile["values"]


def test_each_kind_of_core_gets_its_table(daemon):
    profile = once(daemon, "cpu", HWLOC_XMLFILE=str(ROOT / "tests/fixtures/hybrid.xml"))
    for device in ("cpu", "cpu:1"):
        assert profile["values"][f"{device}.add.i64.ratio"]["value"] == 100
        assert_present(profile, f"{device}.simd.f32.peak", f"{device}.mul.i64.latency")


def test_the_roofline_by_socket_command_line_and_library(daemon):
    daemon.script(
        cpu={"done": {"cpu.simd.f32.peak": 100}}, memory={"done": {"mem.read.bandwidth": 10}}
    )
    expected = {"seconds": 0.4, "gflops": 5, "bound": "mem"}
    daemon.start(probes="cpu,memory")
    assert daemon.call("roofline", {"flops": 2e9, "bytes": 4 * 10**9}) == expected
    words = ["roofline", "--flops", "2G", "--bytes", "4e9"]
    assert daemon.ctl(*words).stdout == "400 ms at 5 GFLOPS, bound by mem\n"
    saved = daemon.ctl(*words, "--json", "--profile", daemon.run_dir / "profile")
    assert json.loads(saved.stdout) == expected
    assert "roofline 0.4 mem" in output(BUILD / "tests/client-shared", MUL, env=daemon.env)
    assert daemon.ctl("roofline", "--flops", "lots").returncode == 2
    assert daemon.ctl("roofline").returncode == 2
    for bad in "inf", "nan", "1e999", "-1", "1e300E", "1m", "1BB", "1iB":
        refusal = daemon.ctl("roofline", "--flops", bad, "--bytes", "1")
        assert refusal.returncode == 2 and f'not "{bad}"' in refusal.stderr
    for size, count in {"64B": 64, "1TB": 1e12, "1TiB": 2**40, "2 KB": 2e3, "1pb": 1e15}.items():
        answer = daemon.ctl("roofline", "--bytes", size, "--working-set", "1Gi", "--json")
        assert json.loads(answer.stdout)["seconds"] == pytest.approx(count / 1e10)
