"""The CUDA back end, on a double of the driver that interprets PTX on a virtual clock."""

import math
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, PROBED, ROOT, output, real_profile, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA is for Linux")

DOUBLES = BUILD / "tests/gpu/cuda"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))

RATES = (
    "fma32 fma32x16 fma16 fmamix iand shift cvt sel popc dot32 dot16 dotmix tgload tgload4 devload"
    " cstload"
)
F16 = {"f16.peak", "fma16.rate", "fmamix.rate", "dot16.rate", "dotmix.rate"}
BANDWIDTHS = {f"{n}.bandwidth" for n in "read copy write host_to_device device_to_host".split()}
MATRIX = {f"matrix.{n}.peak" for n in "bf16_f32 f16_f32 tf32_f32 i8_i32 f64_f64".split()}
FIGURES = {
    *(f"{name}.rate" for name in RATES.split()),
    *(f"{name}.peak" for name in "f32 f16 f64 i32".split()),
    "launch.latency_ns",
    *BANDWIDTHS,
    *MATRIX,
}


class Survey:
    """One run of the gpu group. Keywords become the double's FAKE_CUDA_* variables."""

    def __init__(self, directory, *options, **scenario):
        log = directory / "log"
        log.touch()
        (directory / "sys").mkdir(exist_ok=True)
        env = {f"FAKE_CUDA_{name.upper()}": str(value) for name, value in scenario.items()}
        env.update(LD_LIBRARY_PATH=str(DOUBLES), FAKE_CUDA_LOG=str(log))
        command = [PROBED, "--once", "--probes", "gpu", "--gpu-api", "cuda", *options]
        command += ["--procfs", directory / "proc"]  # with no file in it, the machine seems idle
        result = run(*command, "--sysfs", directory / "sys", env={**os.environ, **env})
        assert result.stdout, result.stderr
        self.profile = real_profile(result.stdout)
        self.log = [line.split(" ", 1) for line in log.read_text().splitlines()]
        assert self.logged("misuse") == []
        assert all(float(seconds) <= 0.05 for seconds in self.logged("longest"))
        assert all(0 < value < math.inf for value in self.figures().values())

    def logged(self, kind):
        return [text for name, text in self.log if name == kind]

    def under(self, section, device):
        items = self.profile[section].items()
        return {k[len(device) + 1:]: v for k, v in items if f"{k}.".startswith(f"{device}.")}

    def figures(self, device="gpu"):
        found = self.under("values", device)
        return {key: figure["value"] for key, figure in found.items() if key in FIGURES}

    def gaps(self):
        """The whole device's is under the empty key."""
        return {key: gap["message"] for key, gap in self.under("unavailable", "gpu").items()}

    def instruction(self, kind):
        return self.profile["devices"]["gpu"][f"matrix.{kind}.instruction"]

    def assert_lost_only(self, reasons):
        assert self.figures().keys() == FIGURES - reasons.keys()
        assert self.gaps().keys() == reasons.keys()
        for key, reason in reasons.items():
            assert reason in self.gaps()[key]


def test_two_gpus_give_every_figure_at_their_own_rates(tmp_path):
    survey = Survey(tmp_path, devices=2, small_groups="ld.shared")
    survey.assert_lost_only({})
    assert survey.logged("longest")
    assert not survey.profile["values"]["gpu.f32.peak"]["noisy"]
    for index, device in enumerate(["gpu", "gpu:1"]):
        identity = {"name": f"Double {index}", "api": "cuda", "kind": "discrete"}
        identity.update(bus=f"0000:{0x3b + index:x}:00.0", driver="CUDA 12.4")
        assert identity.items() <= survey.profile["devices"][device].items()

        # From the double's rates, which it charges by the instructions in the PTX.
        rates = {"f32.peak": 100, "f64.peak": 100, "f16.peak": 200, "fma32.rate": 50}
        rates.update({f"{name}.bandwidth": 80 for name in ("read", "copy", "write")})
        rates.update(dict.fromkeys(MATRIX, 2000))
        rates = {key: rate / (1 + index) for key, rate in rates.items()}
        rates.update({"host_to_device.bandwidth": 2, "device_to_host.bandwidth": 1})
        figures = survey.figures(device)
        assert figures.keys() == FIGURES
        for key, rate in rates.items():
            assert 0.85 * rate <= figures[key] <= 1.005 * rate, key


def test_figures_measured_under_load_are_marked(daemon):
    with daemon.load():
        survey = Survey(daemon.directory, "--settle", "0")
    figures = [survey.under("values", "gpu")[key] for key in FIGURES]
    assert all(each["noisy"] and each["error"] >= each["value"] / 2 for each in figures)


def test_a_bad_kernel_costs_only_its_figure(tmp_path):
    survey = Survey(
        tmp_path,
        bad_compile="popc",
        no_jit="ld.const",
        wrong="xor.b32 %r",
        zero_time="ld.shared.v2",
        nan_time="ld.shared.b32",
        fold="fma.rn.f64",
    )
    survey.assert_lost_only(
        {
            "popc.rate": "cannot compile: bad PTX (CUDA error 218): line 7; error ?[2J: refused",
            "cstload.rate": "PTX compiler is missing",
            "shift.rate": "wrong result",
            "cvt.rate": "wrong result",
            "tgload.rate": "no valid time",
            "tgload4.rate": "no valid time",
            "f64.peak": "optimised away",
        }
    )


def test_a_failing_driver_costs_only_the_figure_that_it_failed_on(tmp_path):
    survey = Survey(tmp_path, crash="popc", lost="ld.const", watchdog="fma.rn.f64")
    survey.assert_lost_only(
        {"popc.rate": "crashed", "cstload.rate": "bad address", "f64.peak": "watchdog"}
    )


def test_a_hung_driver_costs_only_the_figure_that_it_hung_on(tmp_path):
    Survey(tmp_path, "--deadline", "16", hang="popc").assert_lost_only({"popc.rate": "hung"})


def test_a_gpu_that_is_always_lost_is_given_up(tmp_path):
    survey = Survey(tmp_path, lost="probe")
    assert survey.figures() == {}
    assert "bad address" in survey.gaps()[""]
    assert len(survey.logged("context")) == 3


def test_an_old_driver_falls_back_to_older_instructions(tmp_path):
    survey = Survey(tmp_path, ptx_version=70)
    survey.assert_lost_only({})
    assert survey.instruction("bf16_f32") == "mma.sync.m16n8k16"


def test_wgmma_gives_its_figures_alone(tmp_path):
    survey = Survey(tmp_path, bad_compile=".target sm_80")
    survey.assert_lost_only({})
    assert survey.instruction("bf16_f32") == "wgmma.m64n256k16"


def test_ptx_that_is_too_new_costs_only_its_figures(tmp_path):
    Survey(tmp_path, ptx_version=63).assert_lost_only(dict.fromkeys(MATRIX, "too old"))


@pytest.mark.parametrize(
    "capability, kinds", [(70, ["f16_f32"]), (75, ["f16_f32", "i8_i32"])], ids=["volta", "turing"]
)
def test_older_tensor_cores(tmp_path, capability, kinds):
    survey = Survey(tmp_path, capability=capability, free_mib=300, largest_mib=8)
    assert survey.figures().keys() == FIGURES - BANDWIDTHS - MATRIX | {
        f"matrix.{kind}.peak" for kind in kinds
    }
    assert survey.gaps().keys() == BANDWIDTHS
    assert all("too little free memory" in reason for reason in survey.gaps().values())


def test_a_gpu_without_f16_or_tensor_cores(tmp_path):
    survey = Survey(tmp_path, capability=50)
    assert survey.figures().keys() == FIGURES - F16 - MATRIX
    assert all("no f16" in survey.gaps()[key] for key in F16)
    assert "no matrix instructions" in survey.gaps()["matrix"]


@pytest.mark.parametrize("nvml_error, contexts", [(0, []), (9, ["0"])], ids=["nvml", "no nvml"])
def test_a_nearly_full_gpu_is_left_alone(tmp_path, nvml_error, contexts):
    survey = Survey(tmp_path, free_mib=100, nvml_error=nvml_error)
    assert "nearly full: 100 " in survey.gaps()[""]
    assert survey.logged("context") == contexts
    assert survey.logged("longest") == []


@pytest.mark.parametrize("status, started", [("suspended", False), ("active", True)])
def test_the_driver_is_not_started_beside_a_sleeping_gpu(daemon, status, started):
    device = "sys/bus/pci/devices/0000:3b:00.0"
    files = {"class": "0x030000", "vendor": "0x10de", "power/runtime_status": status, "driver": ""}
    for name, text in files.items():
        daemon.put(f"{device}/{name}", text)
    log = daemon.directory / "driver-log"
    daemon.env.update(LD_LIBRARY_PATH=str(DOUBLES), FAKE_CUDA_LOG=str(log), FAKE_CUDA_DEVICES="0")
    daemon.start("--gpu-api", "cuda", probes="gpu", fake=False)
    assert log.exists() == started


def test_a_gpu_hidden_by_a_sleeping_one_keeps_its_figures(daemon):
    daemon.env.update(LD_LIBRARY_PATH=str(DOUBLES), FAKE_CUDA_LOG=str(daemon.directory / "driver"))
    # The last figures fail, so that the next start measures again of its own accord.
    daemon.env.update(FAKE_CUDA_LOST="mma")
    daemon.start("--gpu-api", "cuda", probes="gpu", fake=False)
    peak = daemon.call("profile")["values"]["gpu.f32.peak"]["value"]
    daemon.stop()

    files = {"class": "0x030000", "vendor": "0x10de", "power/runtime_status": "suspended"}
    for name, text in {**files, "driver": ""}.items():
        daemon.put(f"sys/bus/pci/devices/0000:81:00.0/{name}", text)
    profile = daemon.start("--gpu-api", "cuda", probes="gpu", fake=False).call("profile")
    assert profile["devices"]["gpu"]["bus"] == "0000:3b:00.0"
    assert profile["values"]["gpu.f32.peak"]["value"] == peak
    assert "could wake" in profile["unavailable"]["gpu"]["message"]
    assert "asleep" in profile["unavailable"]["gpu:1"]["message"]


def test_gpus_whose_driver_has_broken_stay_listed_with_the_reason(daemon):
    daemon.env.update(LD_LIBRARY_PATH=str(DOUBLES), FAKE_CUDA_LOG=str(daemon.directory / "driver"))
    daemon.env.update(FAKE_CUDA_DEVICES="2", FAKE_CUDA_LOST="probe")
    daemon.start("--gpu-api", "cuda", probes="gpu", fake=False).stop()
    daemon.env.update(FAKE_CUDA_INIT_ERROR="803")
    profile = daemon.start("--gpu-api", "cuda", probes="gpu", fake=False).call("profile")
    for device in ("gpu", "gpu:1"):
        assert profile["unavailable"][device]["code"] == "failed"
        assert "differ in version" in profile["unavailable"][device]["message"]


@pytest.mark.parametrize(
    "scenario, reason",
    [
        ({"devices": 0}, "no device"),
        ({"init_error": 100}, "no device"),
        ({"init_error": 34}, "stub"),
        ({"init_error": 803}, "differ in version"),
        ({"init_error": 4321}, "CUDA error 4321"),
    ],
)
def test_no_gpu(tmp_path, scenario, reason):
    survey = Survey(tmp_path, **scenario)
    assert survey.figures() == {}
    assert reason in survey.gaps()[""]


@pytest.mark.parametrize("capability", [50, 70, 75, 90])
def test_ptxas_accepts_every_kernel(tmp_path, capability):
    ptxas = shutil.which("ptxas") or shutil.which(TOOLKIT / "bin/ptxas")
    if not ptxas:
        pytest.skip("ptxas is not installed")
    if "sm_90a" not in output(ptxas, "--help"):
        pytest.skip("this ptxas is older than wgmma")
    output(DOUBLES / "print-ptx", capability, cwd=tmp_path)
    paths = sorted(tmp_path.glob("*.ptx"))
    assert len(paths) > 20
    if capability != 90:
        # The other kernels differ from that capability's only in their header.
        paths = [path for path in paths if re.search("mma|cstload|fmamix", path.name)]
    for path in paths:
        # Newer toolkits make no code for a GPU before Turing, but still read its PTX.
        target = "sm_90a" if capability == 90 else "sm_75"
        result = run(ptxas, "-arch", target, "--warn-on-spills", path, "-o", tmp_path / "cubin")
        assert (result.returncode, result.stdout + result.stderr) == (0, ""), path.name


def test_the_declarations_agree_with_the_toolkit():
    header = TOOLKIT / "include/cuda.h"
    if not header.exists():
        pytest.skip("the CUDA toolkit is not installed")
    theirs = header.read_text().replace("CUDA_ERROR", "CU_ERROR").replace("CUDA_SUCC", "CU_SUCC")
    ours = (ROOT / "lib/probes/gpu/api/cuda/driver.h").read_text().split("nvml_device")[0]
    constant = re.compile(r"^ +(CU_\w+) += (\d+),", re.MULTILINE)
    assert set() < set(constant.findall(ours)) <= set(constant.findall(theirs))

    functions = re.findall(r"F\((\w+), (\w*),[\s\\]*\(([^)]*)\)", ours)
    assert functions
    for name, suffix, parameters in functions:
        declared = re.search(rf"CUresult CUDAAPI cu{name}\(([^)]*)\)", theirs)[1]
        assert declared.count(",") == parameters.count(","), name
        assert not suffix or re.search(rf"#define cu{name} .*cu{name}{suffix}\b", theirs), name


class H100:
    """scripts/check-h100 on a server of doubles, each with the card's name and arithmetic."""

    def __init__(self, build):
        self.build = build
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("CUDA_")}
        self.env.update(LD_LIBRARY_PATH=str(DOUBLES), VK_ICD_FILENAMES="none", CC="gcc")
        self.env.update(FAKE_CUDA_NAME="NVIDIA H100", FAKE_CUDA_SPEEDUP="1000")
        # Unoptimised, it builds in a fraction of the time.
        self.env.update(FAKE_CUDA_DEVICES="8", CFLAGS="-O0")
        self.first = run(ROOT / "scripts/check-h100", build, env=self.env)

    def again(self, **scenario):
        env = {f"FAKE_CUDA_{name.upper()}": str(value) for name, value in scenario.items()}
        return run(self.build / "h100", "cuda", env={**self.env, "FAKE_CUDA_DEVICES": "1", **env})


@pytest.fixture(scope="module")
def h100(tmp_path_factory):
    return H100(tmp_path_factory.mktemp("h100"))


def misses(result):
    """The targets missed, apart from the time, which depends on this machine."""
    verdicts = re.findall(r"^(met |MISS)  (\S+):", result.stdout.split("CUDA:")[-1], re.MULTILINE)
    assert len(verdicts) == 4, result.stdout + result.stderr
    missed = {what for verdict, what in verdicts if verdict == "MISS"}
    assert (result.returncode != 0) == bool(missed)
    return missed - {"seconds"}


@pytest.mark.plain_only
def test_the_h100_script_builds_with_a_compiler_alone_and_judges_one_card(h100):
    assert misses(h100.first) == set()
    assert "gpu.matrix.bf16_f32.instruction" in h100.first.stdout
    assert "(target: 72)" in h100.first.stdout
    assert "gpu:1" not in h100.first.stdout


@pytest.mark.parametrize("peer_gb_per_s", [100, 0], ids=["faster peer", "failing peer"])
def test_a_slow_card_misses_each_target(h100, peer_gb_per_s):
    missed = misses(h100.again(speedup=1, copy_gb_per_s=peer_gb_per_s))
    assert missed == {"gpu.f32.peak", "gpu.read.bandwidth", "gpu.matrix.bf16_f32.peak"}
