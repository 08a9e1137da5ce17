"""The Metal back end against tests/gpu/metal, a stand-in that runs its kernels on the host."""

import math
import os
import sys

import pytest
from harness import BUILD, PROBED, need, real_profile, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for Linux")

RATES = (
    "fma32 fma32x16 fma16 fmamix iand shift cvt sel popc dot32 dot16 dotmix "
    "tgload tgload4 devload cstload"
).split()
BANDWIDTHS = {
    f"gpu.{name}.bandwidth" for name in "read copy write host_to_device device_to_host".split()
}
MATRICES = {f"gpu.matrix.{name}_f32.peak" for name in ("f32", "f16", "bf16")}
LAUNCH = "gpu.launch.latency_ns"
FIGURES = (
    {f"gpu.{name}.rate" for name in RATES}
    | {f"gpu.{name}.peak" for name in ("f32", "f16", "i32")}
    | BANDWIDTHS
    | MATRICES
    | {LAUNCH}
)


class Report:
    def __init__(self, text):
        profile = real_profile(text)
        self.device = profile.get("devices", {}).get("gpu")
        self.values = {k: v["value"] for k, v in profile["values"].items() if k.startswith("gpu")}
        gaps = profile["unavailable"].items()
        self.gaps = {k: v["message"] for k, v in gaps if k.startswith("gpu")}
        assert all(0 < value < math.inf for value in self.values.values())

    def missing(self):
        return FIGURES - self.values.keys()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("metal-cache")


@pytest.fixture
def measure(cache, tmp_path):
    def once(faults="", victim="no kernel", preload=BUILD / "tests/gpu/metal/libfake-metal.so"):
        need("clang")
        (tmp_path / "sys").mkdir()
        env = {k: v for k, v in os.environ.items() if not k.startswith("PROBED_")}
        env.update(LD_PRELOAD=str(preload), METAL_DIR=str(tmp_path), METAL_CACHE=str(cache))
        env.update(METAL_FAULTS=faults, METAL_VICTIM=victim)
        options = ["--probes", "gpu", "--gpu-api", "metal", "--sysfs", tmp_path / "sys"]
        result = run(PROBED, "--once", "--settle", "0", *options, env=env)
        misuse = tmp_path / "misuse"
        assert not misuse.exists(), misuse.read_text()
        assert result.returncode == 0 and "Sanitizer" not in result.stderr, result.stderr
        return Report(result.stdout)

    return once


def test_every_kernel_compiles_and_computes_the_right_answer(measure):
    report = measure()
    assert not report.missing(), report.gaps
    assert report.gaps.keys() == {"gpu.f64.peak"}
    assert "no f64" in report.gaps["gpu.f64.peak"]
    assert report.device["name"] == "Apple M1"
    assert report.device["api"] == "metal"
    assert report.device["kind"] == "integrated"
    assert report.device["driver"] == "macOS Version 15.1 (Build 24B83)"

    # The stand-in runs a statement a nanosecond, and copies 0.1 GB/s. In a trip of fma32, 8 of 136
    # statements carry the chains over; a matrix statement is 1024 operations for 32 threads.
    assert report.values["gpu.fma32.rate"] == pytest.approx(128 / 136, rel=0.01)
    for key in MATRICES:
        assert report.values[key] == pytest.approx(32, rel=0.01)
    for direction in ("host_to_device", "device_to_host"):
        assert report.values[f"gpu.{direction}.bandwidth"] == pytest.approx(0.1, rel=0.01)


POPC = ("popcount(", "gpu.popc.rate")
HALF_MATRIX = ("simdgroup_matrix<half", "gpu.matrix.f16_f32.peak")


@pytest.mark.parametrize(
    "fault, victim, key, reason",
    [
        ("compile", *POPC, "cannot compile: error: no such luck"),
        ("pipeline", *HALF_MATRIX, "cannot compile: Compiler encountered an internal error"),
        ("timeout", *POPC, "Caused GPU Timeout Error"),
        ("crash", *POPC, "signal"),
        ("wrong", *POPC, "wrong result"),
        ("wrong", *HALF_MATRIX, "wrong result"),
        ("folded", *HALF_MATRIX, "optimised away"),
        ("no-times", *POPC, "no valid time"),
        ("no-start", *POPC, "no valid time"),
    ],
)
def test_a_fault_in_one_kernel_costs_only_its_figure(measure, fault, victim, key, reason):
    report = measure(fault, victim)
    assert report.missing() == {key}
    assert reason in report.gaps[key]


@pytest.mark.parametrize(
    "fault, keys, reason",
    [
        ("no-clock", FIGURES - {LAUNCH}, "no valid time"),
        ("small-groups", MATRICES, "groups of 256 threads, and may have 64"),
        ("small-buffers", BANDWIDTHS, "MiB"),
    ],
)
def test_a_limit_of_the_device_costs_only_what_needs_it(measure, fault, keys, reason):
    report = measure(fault)
    assert report.missing() == keys
    assert all(reason in report.gaps[key] for key in keys), report.gaps


def test_an_older_gpu_has_no_matrices(measure):
    report = measure("radeon")
    assert report.missing() == MATRICES
    assert "no matrix instructions" in report.gaps["gpu.matrix"]
    assert (report.device["name"], report.device["kind"]) == ("AMD Radeon", "discrete")


def test_an_older_macos_lacks_only_bfloat(measure):
    assert measure("macos-13").missing() == {"gpu.matrix.bf16_f32.peak"}


def test_the_default_device_serves_when_none_is_listed(measure):
    assert not measure("unlisted").missing()


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("no-device", "no GPU"),
        ("macos-10.14", "macOS 10.15"),
        ("no-queue", "cannot create a command queue"),
        ("full", "nearly full"),
    ],
)
def test_without_a_usable_device_there_is_only_a_reason(measure, fault, reason):
    report = measure(fault)
    assert not report.values
    assert reason in report.gaps["gpu"]


def test_linux_has_no_driver(measure):
    report = measure(preload="")
    assert not report.values
    assert "metal: no driver" in report.gaps["gpu"]
