"""The real probes on this chip, whatever it is: which keys appear, never what they read."""

import json
import os
import platform
import sys

import pytest
from harness import BUILD, FIGURES, MUL, ROOT, eventually, need, output

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's affinity")


def once(daemon, probes, *wrapper, **variables):
    command = daemon.command("--once", probes=probes, fake=False)
    return json.loads(output(*wrapper, *command, env={**daemon.env, **variables}))


def assert_present_or_explained(profile, *keys):
    for key in keys:
        reasons = [p for p in profile["unavailable"] if (key + ".").startswith(p + ".")]
        assert key in profile["values"] or reasons, key


def test_the_whole_table(daemon):
    profile = once(daemon, "cpu,memory")
    assert_present_or_explained(
        profile,
        *(f"cpu.simd.{t}.{p}" for t in ("f32", "f64", "f16", "i8") for p in ("peak", "peak_all")),
        *(f"cpu.{c}.{p}" for c in ("l1d", "l2", "l3") for p in ("usable", "latency")),
        *(f"mem.{k}.bandwidth{a}" for k in ("read", "write", "copy") for a in ("", "_all")),
        *(f"mem.read_{size}.{state}_ns" for size in ("4k", "256k") for state in ("cold", "warm")),
        "cpu.mispredict.penalty",
        "cpu.core_to_core.latency_ns",
        "cpu.thread_wake.latency_ns",
        "mem.latency_ns",
        "mem.nontemporal.threshold",
    )
    assert profile["values"]["cpu.curve.4096.latency_ns"]["unit"] == "ns"
    reasons = [gap["message"] for gap in profile["unavailable"].values()]
    assert not [reason for reason in reasons if "wrong result" in reason or "no such m" in reason]


@linux_only
def test_the_affinity_mask_is_respected(daemon):
    need("taskset")
    cpu = max(os.sched_getaffinity(0))
    profile = once(daemon, "cpu,memory", "taskset", "-c", cpu)
    assert profile["machine"]["cpus"] == str(cpu)
    assert profile["values"]["cpu.threads.count"]["value"] == 1
    assert profile["unavailable"]["cpu.core_to_core"]["code"] == "unsupported"


@pytest.mark.emulated
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates this build's older relatives")
@pytest.mark.parametrize("cpu, popcnt", [("qemu64", False), ("Nehalem", True)])
def test_this_build_runs_on_a_cpu_without_avx(daemon, cpu, popcnt):
    need("qemu-x86_64")
    worker = BUILD / "daemon/probed-worker"
    daemon.worker.write_text(f'#!/bin/sh\nexec qemu-x86_64 -cpu {cpu} "{worker}" "$@"\n')
    command = daemon.command("--once", probes="cpu,memory,matrix")
    profile = json.loads(output(*command, env=daemon.env))
    values = profile["values"]
    assert values["cpu.feature.avx.present"]["value"] == 0
    assert values["cpu.feature.popcnt.present"]["value"] == popcnt
    assert not [key for key in values if key.startswith("cpu.fma.") or "f32x8" in key]
    assert_present_or_explained(profile, "cpu.mul.f32x4.latency", "cpu.simd.f32.peak")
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
        assert_present_or_explained(profile, f"{device}.simd.f32.peak_all")


def test_noisy_figures_are_retried_until_the_profile_settles(daemon):
    daemon.script(cpu={"done": {**FIGURES, MUL: {"value": 3.3, "noisy": True}}})
    assert not daemon.start("--min-interval", "0").call("status")["settled"]
    daemon.script(cpu={"done": {MUL: 3}})
    eventually(lambda: daemon.call("status")["settled"])
    daemon.wait()
    assert daemon.value(MUL) == 3 and daemon.value("cpu.clock.current") == 2.5
    assert set(daemon.triggers()[1:]) == {"retry"}
    assert daemon.worker_calls()[-1][:2] == ["cpu", "noisy"]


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
