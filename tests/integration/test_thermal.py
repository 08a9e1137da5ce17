"""The real daemon on a made-up sysfs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, CLOCK, FIGURES, MUL, PROBECTL, RpcError, eventually, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sysfs is Linux's")

ZONE = "sys/class/thermal/thermal_zone"
HWMON = "sys/class/hwmon/hwmon"
QUICK = ["--poll-interval", "0.01", "--min-interval", "0"]


def put_zone(daemon, number, kind, reading, **trips):
    daemon.put(f"{ZONE}{number}/temp", reading)
    for index, (trip, temperature) in enumerate(trips.items()):
        daemon.put(f"{ZONE}{number}/trip_point_{index}_temp", temperature)
        daemon.put(f"{ZONE}{number}/trip_point_{index}_type", trip)
    daemon.put(f"{ZONE}{number}/type", kind)


def put_monitor(daemon, number, name, reading):
    daemon.put(f"{HWMON}{number}/temp1_input", reading)
    daemon.put(f"{HWMON}{number}/name", name)


def thermal(daemon):
    return daemon.call("status")["thermal"]


def heat(daemon, celsius, state):
    daemon.put(f"{ZONE}0/temp", celsius * 1000)
    eventually(lambda: thermal(daemon) == {"state": state, "celsius": celsius})


def let_polls_pass(daemon, count=20):
    """Proves that so many sweeps ran, by having each read a new temperature."""
    for step in range(count):
        heat(daemon, 41 + step % 2, "nominal")


@pytest.fixture
def cool(daemon):
    put_zone(daemon, 0, "cpu-thermal", 40000, critical=100000)
    return daemon


def test_heat_moves_live_figures_and_not_the_fingerprint(cool):
    before = cool.start(*QUICK, probes="cpu,memory").call("status")
    cool.script(cpu={"done": {**FIGURES, CLOCK: 1.5, MUL: 3.5}})
    heat(cool, 88, "hot")
    eventually(lambda: len(cool.worker_calls()) == 4)
    cool.wait()
    assert [call[:2] for call in cool.worker_calls()[2:]] == [["cpu", "short"], ["memory", "full"]]
    assert cool.triggers() == ["boot", "thermal", "thermal"]
    record = cool.call("get", CLOCK)[CLOCK]
    assert (record["value"], record["thermal_state"]) == (1.5, "hot")
    assert cool.call("status")["fingerprint"] == before["fingerprint"]

    trend = cool.ctl("history", CLOCK).stdout
    assert "oldest █▁ newest" in trend
    assert ["hot", "1", "1.5", "1.5", "1.5"] in [line.split() for line in trend.splitlines()]
    assert "hot, 88 C" in cool.ctl("status").stdout


def test_a_change_during_a_run_is_measured_after_it(cool):
    cool.script(cpu={"hold": True, "done": FIGURES})
    cool.start(*QUICK, wait=False)
    let_polls_pass(cool, 3)
    cool.put(f"{ZONE}0/temp", 75000)
    eventually(lambda: thermal(cool)["celsius"] == 75)
    cool.release()
    eventually(lambda: cool.triggers() == ["boot", "thermal"])


def test_at_critical_heavy_probes_stop_and_wait(cool):
    cool.script(cpu={"done": FIGURES}, memory={"hold": True})
    cool.start(*QUICK, probes="cpu,memory", wait=False)
    eventually(lambda: len(cool.worker_calls()) == 2)
    heat(cool, 99, "critical")
    eventually(lambda: len(cool.worker_calls()) == 3)
    cool.wait()
    assert cool.worker_calls()[2][:2] == ["cpu", "light"]
    assert [run["outcome"] for run in cool.call("history")] == ["ok", "discarded"]
    with pytest.raises(RpcError, match="critically hot"):
        cool.call("measure")


def test_a_change_while_stopped_is_measured(cool):
    cool.start(*QUICK)
    heat(cool, 41, "nominal")
    cool.call("measure")
    cool.stop()
    cool.put(f"{ZONE}0/temp", 90000)
    cool.start(*QUICK)
    eventually(lambda: cool.triggers() == ["boot", "manual", "thermal"])


def test_once_heeds_the_sensors(cool):
    profile = json.loads(run(*cool.command("--once"), env=cool.env).stdout)
    assert profile["values"][CLOCK]["thermal_state"] == "nominal"
    cool.put(f"{ZONE}0/temp", 99000)
    assert "critically hot" in run(*cool.command("--once"), env=cool.env).stderr
    assert len(cool.worker_calls()) == 1


def test_a_vanished_sensor_is_not_confused_with_its_twin(daemon):
    put_zone(daemon, 0, "x86_pkg_temp", 90000)
    put_zone(daemon, 1, "x86_pkg_temp", 40000)
    daemon.start(*QUICK)
    eventually(lambda: thermal(daemon)["state"] == "hot")
    shutil.rmtree(daemon.directory / f"{ZONE}0")
    eventually(lambda: thermal(daemon)["state"] == "nominal")
    daemon.call("measure")
    assert daemon.triggers() == ["boot", "manual"]


def test_trip_points_set_the_states(daemon):
    put_zone(daemon, 0, "cpu-thermal", 30000, active=35000, passive=60000, critical=-274000)
    daemon.start(*QUICK)
    heat(daemon, 50, "warm")
    heat(daemon, 61, "hot")


def test_tdie_is_preferred_and_acpi_is_the_last_resort(daemon):
    put_zone(daemon, 0, "acpitz", 27800)
    put_monitor(daemon, 0, "k10temp", 75000)
    daemon.put(f"{HWMON}0/temp2_label", "Tdie")
    daemon.put(f"{HWMON}0/temp2_input", 20000)
    daemon.start(*QUICK)
    eventually(lambda: thermal(daemon) == {"state": "nominal", "celsius": 20})
    shutil.rmtree(daemon.directory / f"{HWMON}0")
    eventually(lambda: thermal(daemon)["celsius"] == 27.8)


@pytest.mark.parametrize(
    "name, files, state, celsius",
    [
        ("k10temp", {"1_input": 95100, "1_label": "Tctl", "1_max": 70000}, "hot", 95.1),
        ("k10temp", {"1_input": 60000, "1_label": "Tdie", "2_input": 87000}, "nominal", 60),
        ("coretemp", {"1_input": 100000, "1_crit": 110000}, "hot", 100),
        ("coretemp", {"1_input": 110000, "1_crit": 110000}, "hot", 110),
        ("coretemp", {"2_input": 80000, "2_label": "Core 0", "2_crit": 90000}, "hot", 80),
        ("scmi_sensors", {"1_input": 99000, "2_input": 50000, "2_label": "CPU0"}, "nominal", 50),
    ],
)
def test_a_chip_at_its_own_limit_is_hot_and_is_measured(daemon, name, files, state, celsius):
    for file, text in files.items():
        daemon.put(f"{HWMON}0/temp{file}", text)
    daemon.put(f"{HWMON}0/name", name)
    daemon.start(*QUICK)
    eventually(lambda: thermal(daemon) == {"state": state, "celsius": celsius})
    assert daemon.call("measure")["outcome"] == "ok" and daemon.worker_calls()[0][1] == "full"


@pytest.mark.parametrize(
    "kind, celsius, trips, state",
    [
        ("x86_pkg_temp", 100, {"passive": -274000}, "hot"),
        ("x86_pkg_temp", 65, {"passive": 76500}, "nominal"),
        ("soc_dts0", 65, {"passive": 60000}, "nominal"),
        ("CPU-therm", 50, {}, "nominal"),
        ("tj-thermal", 101, {"critical": 104500}, "critical"),
        ("bigcore0-thermal", 86, {"passive": 85000, "critical": 115000}, "hot"),
        ("cpuss0-thermal", 92, {"hot": 90000, "critical": 110000}, "hot"),
        ("LITTLE", 75, {}, "warm"),
    ],
)
def test_only_a_zone_near_shutdown_is_critical(daemon, kind, celsius, trips, state):
    put_zone(daemon, 0, kind, celsius * 1000, **trips)
    put_zone(daemon, 1, "gpucore-thermal", 120000)
    daemon.start(*QUICK)
    eventually(lambda: thermal(daemon) == {"state": state, "celsius": celsius})


@pytest.mark.parametrize("option", ["--wait", "--settled"])
def test_nobody_waits_in_silence_for_a_critically_hot_chip(cool, option):
    cool.put(f"{ZONE}0/temp", 99000)
    cool.script(memory={"hold": True})
    cool.start(*QUICK, probes="memory", wait=False)
    eventually(lambda: thermal(cool)["state"] == "critical")
    result = cool.ctl(option, "status")
    assert result.returncode == 1 and "critically hot" in result.stderr


@pytest.mark.parametrize("layout", ["cpufreq/policy{}", "cpu{}/cpufreq"])
def test_a_cap_on_any_one_cpu_is_a_change_of_power(cool, layout):
    def cap(cpu, khz):
        cool.put(f"sys/devices/system/cpu/{layout.format(cpu)}/scaling_max_freq", khz)

    for cpu in range(20):
        cap(cpu, 3500000)
    let_polls_pass(cool.start(*QUICK), 3)
    cap(13, 1200000)
    eventually(lambda: cool.triggers() == ["boot", "power"])


def failing_read(daemon):
    (daemon.directory / f"{ZONE}1/temp").unlink()
    (daemon.directory / f"{ZONE}1/temp").symlink_to("/proc/self/mem")  # EIO


def hanging_read(daemon):
    os.mkfifo(daemon.directory / "fifo")
    (daemon.directory / "fifo").replace(daemon.directory / f"{ZONE}1/temp")


def swapped_monitors(daemon):
    one, two, spare = (daemon.directory / name for name in (f"{HWMON}1", f"{HWMON}2", "spare"))
    one.rename(spare)
    two.rename(one)
    spare.rename(two)


ODDITIES = {
    "empty": lambda daemon: daemon.put(f"{ZONE}1/temp", ""),
    "text": lambda daemon: daemon.put(f"{ZONE}1/temp", "<unknown>"),
    "huge": lambda daemon: daemon.put(f"{ZONE}1/temp", 3892313987),
    "zero": lambda daemon: daemon.put(f"{ZONE}1/temp", 0),
    "vanishes": lambda daemon: shutil.rmtree(daemon.directory / f"{ZONE}1"),
    "fails": failing_read,
    "hangs": hanging_read,
    "renumbered": swapped_monitors,
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_odd_sensor_starts_no_run_and_hides_no_other(cool, oddity):
    put_zone(cool, 1, "soc_thermal", 35000)
    put_monitor(cool, 1, "coretemp", 30000)
    put_monitor(cool, 2, "nvme", 81850)
    cool.start(*QUICK)
    let_polls_pass(cool, 3)
    ODDITIES[oddity](cool)
    let_polls_pass(cool)
    assert cool.triggers() == ["boot"]
    heat(cool, 90, "hot")
    eventually(lambda: cool.triggers() == ["boot", "thermal"])


def test_the_sensors_of_disks_and_gpus_are_never_opened(cool):
    fifos = [cool.directory / name for name in (f"{HWMON}0/temp1_input", f"{ZONE}1/temp")]
    cool.put(f"{HWMON}0/name", "amdgpu")
    cool.put(f"{ZONE}1/type", "iwlwifi_1")
    for fifo in fifos:
        os.mkfifo(fifo)
    let_polls_pass(cool.start(*QUICK), 3)
    for fifo in fifos:
        with pytest.raises(OSError):  # no reader is waiting
            os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)


def test_a_sensor_that_hangs_from_the_start_delays_neither_boot_nor_exit(daemon):
    put_zone(daemon, 1, "x86_pkg_temp", 0)
    hanging_read(daemon)
    assert daemon.start(*QUICK).value(MUL) == 3
    daemon.stop()
    assert "without waiting" not in daemon.log()


@pytest.mark.parametrize(
    "name, value",
    [
        ("sys/class/power_supply/AC/online", 0),
        ("sys/firmware/acpi/platform_profile", "low-power"),
        ("sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq", 1200000),
    ],
)
def test_power_changes(cool, name, value):
    cool.put("sys/class/power_supply/AC/type", "Mains")
    cool.put("sys/class/power_supply/AC/online", 2)
    cool.put("sys/class/power_supply/BAT0/type", "Battery")
    cool.put("sys/class/power_supply/mouse/scope", "Device")
    cool.put("sys/class/power_supply/mouse/online", 1)
    cool.put("sys/firmware/acpi/platform_profile", "balanced")
    cool.put("sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq", 3000000)
    let_polls_pass(cool.start(*QUICK), 3)
    cool.put(name, value)
    eventually(lambda: cool.triggers() == ["boot", "power"])


def test_new_microcode_withdraws_the_old_figures(cool):
    cool.start(*QUICK).script(cpu={"hold": True, "done": {**FIGURES, MUL: 4}})
    cool.put("sys/devices/system/cpu/cpu0/microcode/version", "0xfeed")
    eventually(lambda: not cool.keys() and not (cool.run_dir / "profile").exists())
    assert not cool.call("status")["ready"]
    cool.release()
    cool.wait()
    assert (cool.value(MUL), cool.triggers()) == (4, ["boot", "hardware"])


def test_a_new_cpu_set_is_a_new_machine(cool):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one CPU")
    os.sched_setaffinity(cool.start(*QUICK).process.pid, {max(os.sched_getaffinity(0))})
    eventually(lambda: cool.triggers() == ["boot", "hardware"])


@pytest.mark.parametrize("restart", [False, True])
def test_a_new_gpu_driver_measures_only_the_gpu(cool, restart):
    cool.start(*QUICK, probes="cpu,gpu").script(gpu={"hold": True})
    if restart:
        cool.stop()
    cool.put("sys/module/nvidia/version", "999.1")
    if restart:
        cool.start(*QUICK, probes="cpu,gpu", wait=False)
    eventually(lambda: len(cool.worker_calls()) == 3)
    assert cool.call("profile")["unavailable"]["gpu"]["code"] == "pending"
    assert cool.value(CLOCK) == 2.5
    cool.release()
    cool.wait()
    latest = cool.call("history")[0]
    assert (latest["trigger"], latest["groups"]) == ("hardware", ["gpu"])


def test_a_run_that_spans_a_suspend_is_discarded_and_made_again(cool):
    cool.env.update(LD_PRELOAD=str(BUILD / "tests/libsleeper.so"), SLEPT=f"{cool.directory}/slept")
    client = cool.start("--poll-interval", "1000", "--min-interval", "0").connect()
    cool.script(cpu={"hold": True, "done": {**FIGURES, CLOCK: 0.1}})
    client.send(0, 1, "measure", [])
    eventually(lambda: len(cool.worker_calls()) == 2)
    cool.put("scenario.json", json.dumps({"cpu": {"done": FIGURES}}))
    cool.put("slept", "")
    cool.release()
    assert client.receive()[3]["id"] == 3
    assert [run["outcome"] for run in cool.call("history")] == ["ok", "discarded", "ok"]
    assert cool.sql("SELECT * FROM cost_history WHERE value = 0.1") == []


def test_waking_up_measures(cool):
    cool.env.update(LD_PRELOAD=str(BUILD / "tests/libsleeper.so"), SLEPT=f"{cool.directory}/slept")
    cool.start(*QUICK).put("slept", "")
    eventually(lambda: cool.triggers() == ["boot", "resume"])


def test_subscribers_hear_of_each_publication(cool):
    client = cool.start().connect()
    first = client.call("subscribe")
    watchers = [
        subprocess.Popen(command, env=cool.env, stdout=subprocess.PIPE, text=True)
        for command in ([PROBECTL, "watch", "--json"], [BUILD / "tests/watcher"])
    ]
    for step in range(3):
        expected = {**first, "generation": first["generation"] + step}
        if step:
            cool.call("measure")
            assert client.receive() == [2, "changed", [expected]]
        assert json.loads(watchers[0].stdout.readline()) == expected
        assert int(watchers[1].stdout.readline()) == expected["generation"]
    cool.stop()
    assert watchers[0].wait() == 3
    assert watchers[1].communicate()[0] == "error 9\n"
