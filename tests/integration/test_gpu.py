"""The gpu group as a whole, and OpenCL on PoCL."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, output, run

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
WITHOUT_F16 = "fma32 fma32x16 iand shift cvt sel popc dot32 tgload tgload4 devload cstload".split()
WITH_F16 = "fma16 fmamix dot16 dotmix".split()
ONLY_POCL = ("--gpu-api", "opencl", "--gpu-software", "--deadline", "600")


@pytest.fixture
def pocl(daemon):
    """A daemon whose OpenCL has PoCL and nothing else."""
    if sys.platform != "linux":
        pytest.skip("only for Linux: it runs OpenCL")
    if not POCL.exists():
        pytest.skip("needs PoCL")
    vendors = daemon.directory / "vendors"
    vendors.mkdir()
    shutil.copy(POCL, vendors)
    # Beside the build directories, so that they share one set of compiled kernels.
    cache = BUILD.parent / "build-cache/pocl"
    cache.mkdir(parents=True, exist_ok=True)
    daemon.env.update(OCL_ICD_VENDORS=str(vendors), POCL_CACHE_DIR=str(cache))
    return daemon


def put_gpu(daemon, status, driver="nvidia"):
    device = "sys/bus/pci/devices/0000:01:00.0"
    files = {"class": "0x030200", "vendor": "0x10de", "power/runtime_status": status}
    for name, text in files.items():
        daemon.put(f"{device}/{name}", text + "\n")
    (daemon.directory / device / "driver").symlink_to(f"../../drivers/{driver}")


def test_every_kernel_runs_on_pocl_and_the_daemon_keeps_nothing_of_it(pocl):
    profile = pocl.start(*ONLY_POCL, probes="gpu", fake=False).call("profile")
    values, gaps = profile["values"], profile["unavailable"]

    keys = [f"gpu.{name}.rate" for name in WITHOUT_F16]
    keys += [f"gpu.{name}.peak" for name in ("f32", "f64", "i32")]
    keys += [f"gpu.{name}.bandwidth" for name in ("read", "write", "copy")]
    # Whether a time grew enough depends on the neighbours, and is asked only of right outputs.
    for key in keys:
        assert key in values or re.search("does not grow|error larger", gaps[key]["message"])
    assert len(values.keys() & set(keys)) > len(keys) / 2
    for name in WITH_F16:
        key = f"gpu.{name}.rate"
        assert key in values or gaps[key]["message"] == "the device has no f16"
    assert values["gpu.host_to_device.bandwidth"]["unit"] == "GB/s"
    assert values["gpu.launch.latency_ns"]["unit"] == "ns"
    assert all(record["value"] > 0 and not record["stable"] for record in values.values())
    assert gaps["gpu.matrix"]["code"] == "unsupported"
    assert "software, through opencl" in pocl.ctl("status").stdout

    process = Path(f"/proc/{pocl.process.pid}")
    assert "opencl" not in (process / "maps").read_text().lower()
    assert run("pgrep", "-P", pocl.process.pid).stdout == ""

    pocl.stop()
    profile = pocl.start("--gpu-api", "opencl", probes="gpu", fake=False).call("profile")
    assert profile["values"] == {} and profile["devices"] == {}
    assert "--gpu-software" in profile["unavailable"]["gpu"]["message"]


def test_a_foldable_kernel_is_rejected(pocl):
    assert "optimised away" in output(BUILD / "tests/foldable", env=pocl.env)


def test_a_sleeping_gpu_is_left_asleep_unless_asked_for(pocl):
    put_gpu(pocl, "suspended")
    pocl.env.update(LD_DEBUG="files", LD_DEBUG_OUTPUT=str(pocl.directory / "loaded"))

    def loaded():
        return "".join(path.read_text() for path in pocl.directory.glob("loaded.*"))

    profile = pocl.start("--gpu-api", "opencl", probes="gpu", fake=False).call("profile")
    assert profile["devices"] == {"gpu": {"bus": "0000:01:00.0", "kind": "discrete"}}
    assert profile["unavailable"]["gpu"]["code"] == "disabled"
    assert "asleep" in pocl.ctl("get", "gpu.f32.peak").stderr
    assert "libOpenCL" not in loaded()
    pocl.call("measure", "gpu")
    assert "libOpenCL" in loaded()


@pytest.mark.parametrize("status, driver", [("active", "nvidia"), ("suspended", "vfio-pci")])
def test_other_cards_hold_nothing_up(pocl, status, driver):
    put_gpu(pocl, status, driver)
    profile = pocl.start("--gpu-api", "opencl", probes="gpu", fake=False).call("profile")
    assert "--gpu-software" in profile["unavailable"]["gpu"]["message"]


def test_no_device_is_a_reason_and_no_failure(pocl):
    (pocl.directory / "vendors/pocl.icd").unlink()
    command = pocl.command("--once", *ONLY_POCL, probes="gpu", fake=False)
    gap = json.loads(output(*command, env=pocl.env))["unavailable"]["gpu"]
    assert gap == {"code": "unsupported", "message": "no GPU (opencl: no device)"}


def test_a_mistyped_api_is_refused(daemon):
    result = run(*daemon.command("--once", "--gpu-api", "cdua"))
    assert result.returncode == 2 and "cuda metal vulkan opencl" in result.stderr


def test_the_roofline_says_when_offloading_pays(daemon):
    gpu = {"gpu.f32.peak": 1000, "gpu.launch.latency_ns": 9000, "gpu.host_to_device.bandwidth": 10}
    daemon.script(cpu={"done": {"cpu.simd.f32.peak": 100}}, gpu={"done": gpu})
    daemon.start(probes="cpu,gpu")

    def says(*words):
        return daemon.ctl("roofline", "--device", "gpu", "--flops", *words).stdout

    assert says("1G").endswith("10 ms on all the CPU's cores: offloading pays\n")
    assert "bound by launch" in says("100k") and "pays from 10 times this work" in says("100k")
    assert "does not pay" in says("1G", "--host-to-device", "1GB")
