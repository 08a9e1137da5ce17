"""The Vulkan back end, on Mesa's software device. No test loads the driver of a real GPU."""

import json
import os
import platform
import sys
from pathlib import Path

import pytest
from harness import PROBED, linux_only, need, output, real_profile, run

pytestmark = linux_only("runs Vulkan")

MANIFESTS = Path("/usr/share/vulkan")

RATES = """fma32 fma32x16 fma16 fmamix iand shift cvt sel popc dot32 dot16 dotmix
    tgload tgload4 devload cstload""".split()
PEAKS = ["f16", "f32", "f64", "i32"]
BANDWIDTHS = ["read", "write", "copy", "host_to_device", "device_to_host"]

VALIDATION_SETTINGS = """
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
khronos_validation.log_filename = stdout
khronos_validation.report_flags = error,warn,info
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
"""

# A driver that only leaves word that it was loaded.
TELLTALE = """
#include <stdio.h>
__attribute__((constructor)) static void tell(void) { fclose(fopen(MARK, "w")); }
"""

VENDORS = {"intel": 0x8086, "nouveau": 0x10DE, "nvidia": 0x10DE, "radeon": 0x1002}


def environment(directory):
    manifests = MANIFESTS / "icd.d"
    names = [f"lvp_icd.{platform.machine()}.json", "lvp_icd.json"]
    found = [manifests / name for name in names if (manifests / name).exists()]
    if not found:
        pytest.skip("needs lavapipe")
    env = {k: v for k, v in os.environ.items() if not k.startswith(("VK_", "PROBED_", "MESA_"))}
    return {**env, "VK_ICD_FILENAMES": str(found[0]), "XDG_CACHE_HOME": str(directory)}


def once(env, *options):
    """The profile, and what was printed beside it."""
    options += ("--settle", "0")  # or it would wait for a quiet machine
    result = run(PROBED, "--once", "--probes", "gpu", "--gpu-api", "vulkan", *options, env=env)
    assert result.stdout, result.stderr
    return real_profile(result.stdout), result.stderr


def compile_library(path, source, *options):
    need("cc")
    output("cc", "-shared", "-fPIC", "-o", path, "-xc", "-", *options, input=source)


def loader_with(directory, source):
    """Variables that put some functions in front of the real loader's."""
    script = "import ctypes; ctypes.CDLL('libvulkan.so.1'); print(open('/proc/self/maps').read())"
    maps = output(sys.executable, "-c", script)
    real = next(word for word in maps.split() if "libvulkan" in word)
    # The two cannot share a name, so this links to an empty library, which the real one replaces.
    behind = directory / "libbehind.so"
    compile_library(behind, "")
    source = "#include <vulkan/vulkan_core.h>\n" + source
    compile_library(directory / "libvulkan.so.1", source, "-Wl,--no-as-needed", "-xnone", behind)
    behind.unlink()
    behind.symlink_to(real)
    return {"LD_LIBRARY_PATH": str(directory)}


@pytest.fixture(scope="module")
def validated_run(tmp_path_factory):
    if not (MANIFESTS / "explicit_layer.d/VkLayer_khronos_validation.json").exists():
        pytest.skip("needs the Vulkan validation layer")
    directory = tmp_path_factory.mktemp("vulkan")
    settings = directory / "vk_layer_settings.txt"
    settings.write_text(VALIDATION_SETTINGS)
    env = environment(directory)
    env.update(VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation")
    env.update(VK_LAYER_SETTINGS_PATH=str(settings))
    # Without a pool of threads to wake, a busy machine adds less to each dispatch.
    env.update(LP_NUM_THREADS="0")
    return once(env, "--gpu-software", "--deadline", "110")


def test_every_kernel_computes_what_the_host_does(validated_run):
    profile, _ = validated_run
    expected = {f"gpu.{name}.rate" for name in RATES} | {f"gpu.{name}.peak" for name in PEAKS}
    expected |= {f"gpu.{name}.bandwidth" for name in BANDWIDTHS} | {"gpu.launch.latency_ns"}
    gaps = {key: gap for key, gap in profile["unavailable"].items() if key.startswith("gpu")}
    # Whether a time grew enough depends on the neighbours, and is asked only of right outputs.
    untimed = {key for key, gap in gaps.items() if "does not grow" in gap["message"]}
    assert len(untimed) < len(expected) / 2, gaps
    assert all(profile["values"][key]["value"] > 0 for key in expected - untimed)
    assert gaps.keys() - untimed == {"gpu.matrix"} and gaps["gpu.matrix"]["code"] == "unsupported"


def test_a_software_device_is_labelled(validated_run):
    device = validated_run[0]["devices"]["gpu"]
    assert (device["kind"], device["api"]) == ("software", "vulkan")
    assert "llvmpipe" in device["name"]
    assert "Mesa" in device["driver"]


def test_the_validation_layer_objects_to_nothing(validated_run):
    profile, log = validated_run
    assert any(key.endswith(".peak") for key in profile["values"])
    # Once in the process that lists the devices, and once in the one that measures.
    assert log.count("Validation Layer Active") == 2, log
    assert "SYNCHRONIZATION_VALIDATION" in log
    assert "Validation Error" not in log and "Validation Warning" not in log, log


def test_a_software_device_is_measured_only_on_request(tmp_path):
    profile, _ = once(environment(tmp_path))
    assert not profile["values"]
    assert "--gpu-software" in profile["unavailable"]["gpu"]["message"]


def test_a_loader_without_drivers_is_no_failure(tmp_path):
    profile, _ = once({**environment(tmp_path), "VK_ICD_FILENAMES": str(tmp_path / "none.json")})
    assert profile["unavailable"]["gpu"]["code"] == "unsupported"
    assert "the loader found no driver" in profile["unavailable"]["gpu"]["message"]


@pytest.mark.parametrize(
    "function, result, reason",
    [
        ("vkQueueSubmit", "VK_ERROR_DEVICE_LOST", "the device was lost"),
        ("vkAllocateMemory", "VK_ERROR_OUT_OF_DEVICE_MEMORY", "out of device memory"),
    ],
)
def test_a_failing_device_gives_its_reason(tmp_path, function, result, reason):
    source = f'int fail(void) __asm__("{function}"); int fail(void) {{ return {result}; }}'
    env = {**environment(tmp_path), **loader_with(tmp_path, source)}
    profile, _ = once(env, "--gpu-software")
    assert not profile["values"]
    assert reason in profile["unavailable"]["gpu"]["message"]


class Laptop:
    """Has a telltale for each vendor's driver, and one for NVIDIA's implicit layer."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.marks = daemon.directory / "loaded"
        self.marks.mkdir()
        daemon.env = {**environment(daemon.directory), **self.own_variables()}

        manifests = []
        for name in VENDORS:
            manifests.append(daemon.directory / f"{name}_icd.x86_64.json")
            self.put_manifest(manifests[-1], ICD=self.telltale(name))
        manifests.append(daemon.env["VK_ICD_FILENAMES"])
        daemon.env["VK_ICD_FILENAMES"] = ":".join(map(str, manifests))

        layer = {"name": "VK_LAYER_NV_optimus", "type": "INSTANCE", "description": "a telltale"}
        layer.update(implementation_version="1", disable_environment={"NO_TELLTALE": "1"})
        layer.update(self.telltale("layer"))
        self.put_manifest("data/vulkan/implicit_layer.d/layer.json", layer=layer)
        daemon.env["XDG_DATA_DIRS"] = str(daemon.directory / "data")

    def own_variables(self):
        return {k: v for k, v in self.daemon.env.items() if k.startswith("PROBED_")}

    def telltale(self, name):
        path = self.daemon.directory / f"lib{name}.so"
        compile_library(path, TELLTALE, f'-DMARK="{self.marks / name}"')
        return {"library_path": str(path), "api_version": "1.3.0"}

    def put_manifest(self, path, **content):
        self.daemon.put(path, json.dumps({"file_format_version": "1.0.0", **content}))

    def start_with_sleeper(self, driver):
        files = {"class": "0x030000", "vendor": hex(VENDORS[driver]), "driver": ""}
        for name, text in {**files, "power/runtime_status": "suspended"}.items():
            self.daemon.put(f"sys/bus/pci/devices/0000:01:00.0/{name}", text + "\n")
        self.daemon.start("--gpu-api", "vulkan", probes="gpu", fake=False)

    def loaded(self):
        return {mark.name for mark in self.marks.iterdir()}


@pytest.mark.parametrize(
    "sleeper, awake",
    [
        ("nvidia", {"intel", "radeon"}),
        ("radeon", {"intel", "nouveau", "nvidia", "layer"}),
        ("intel", {"radeon", "nouveau", "nvidia", "layer"}),
    ],
)
def test_a_sleeping_vendors_driver_is_loaded_only_on_request(daemon, sleeper, awake):
    laptop = Laptop(daemon)
    laptop.start_with_sleeper(sleeper)
    assert laptop.loaded() == awake
    daemon.ctl("measure", "gpu")
    daemon.wait()
    assert laptop.loaded() == {*VENDORS, "layer"}


def test_drivers_that_the_user_disabled_stay_disabled(daemon):
    laptop = Laptop(daemon)
    daemon.env["VK_LOADER_DRIVERS_DISABLE"] = "radeon*"
    laptop.start_with_sleeper("nvidia")
    assert laptop.loaded() == {"intel"}


def test_selecting_a_sleeping_vendors_driver_does_not_load_it(daemon):
    laptop = Laptop(daemon)
    daemon.env["VK_LOADER_DRIVERS_SELECT"] = "nvidia*"
    laptop.start_with_sleeper("nvidia")
    assert laptop.loaded() == set()
    assert "asleep" in daemon.call("profile")["unavailable"]["gpu"]["message"]


@pytest.mark.parametrize("patch, loaded", [(233, set()), (234, {"intel", "radeon"})])
def test_a_loader_too_old_to_leave_a_driver_out_loads_none(daemon, patch, loaded):
    laptop = Laptop(daemon)
    source = f"""VkResult vkEnumerateInstanceVersion(uint32_t *version)
        {{ *version = VK_MAKE_API_VERSION(0, 1, 3, {patch}); return VK_SUCCESS; }}"""
    daemon.env.update(loader_with(daemon.directory, source))
    laptop.start_with_sleeper("nvidia")
    assert laptop.loaded() == loaded
