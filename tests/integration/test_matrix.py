"""The matrix units' machine code, on models and under emulation. No real rate is judged."""

import csv
import functools
import platform
from collections import namedtuple
from pathlib import Path

import pytest
from cross import OP_SOURCES, emulator
from harness import PROBED, ROOT, need, output, real_profile, run

SOURCES = [
    *OP_SOURCES,
    *(f"lib/base/{name}.c" for name in ("error", "file", "text")),
    *(f"lib/profile/{name}.c" for name in "derive draft groups merge metric rounding".split()),
    "lib/base/key.c",
    *(f"lib/timing/{path.name}" for path in sorted(ROOT.glob("lib/timing/*.c"))),
    *(f"lib/probes/{name}.c" for name in ("probe", "measuring_context", "team")),
    *(f"lib/probes/cpu/{name}.c" for name in ("calibration", "scalar")),
    *(f"lib/probes/matrix/{name}.c" for name in ("matrix", "peaks", "search", "sweep", "unit")),
    "lib/host/load.c",
    "lib/host/linux/load.c",
    "lib/host/linux/affinity.c",
    "lib/host/linux/memory.c",
    "lib/probes/cpu/ops/portable.c",
    "lib/profile/advice.c",
    "lib/profile/plausibility.c",
    "lib/profile/rates.c",
    "lib/base/words.c",
    "tests/matrix/driver.c",
]
NEW_QEMU = "qemu-execve-aarch64"  # conda-forge's build, of version 10.1 or later
COLUMNS = (
    "test_name z_spacing num_z bytes_per_z num_threads insn_total ops_total ns_elapsed ops_unit"
)
PEAKS = "peak", "peak_all"
Point = namedtuple("Point", COLUMNS + " right seen_instructions seen_ops rows left_open")


def build(builder, arch, compiler="gcc"):
    units = ROOT / "lib/probes/matrix/units"
    kernels = [units / f"{arch}.c", *sorted(units.glob(f"{arch}/*.c"))]
    objects = [builder.compile(arch, str(path.relative_to(ROOT)), compiler) for path in kernels]
    sources = [*SOURCES, f"tests/matrix/driver_{arch}.c", f"tests/matrix/model_{arch}.c"]
    return builder.link(arch, *objects, *(builder.compile(arch, s, "gcc") for s in sources))


def arm(builder, cpu="cortex-a72", compiler="gcc"):
    return *emulator("aarch64", cpu), build(builder, "aarch64", compiler)


def sme(builder, size_bytes, compiler="gcc"):
    return arm(builder, f"max,sme-default-vector-length={size_bytes}", compiler)


def has_intel_amx():
    cpuinfo = Path("/proc/cpuinfo")
    return cpuinfo.exists() and "amx_tile" in cpuinfo.read_text()


def x86(builder, compiler="gcc"):
    """Natively, unless the instructions would not all trap here."""
    native = platform.machine() == "x86_64" and not has_intel_amx()
    return *(() if native else emulator("x86_64", "max")), build(builder, "x86_64", compiler)


@functools.cache
def points(*command):
    lines = output(*command, "modes").splitlines()
    rows = (f"{row},{seen}".split(",") for row, seen in zip(lines[::2], lines[1::2]))
    return [Point(*(int(cell) if cell.isdigit() else cell for cell in row)) for row in rows]


def names(selection):
    return {point.test_name for point in selection}


def assert_counts_match_the_model(selection):
    for point in selection:
        assert (point.insn_total, point.ops_total) == (point.seen_instructions, point.seen_ops)
        assert bin(point.rows).count("1") == point.num_z, point
        assert point.left_open == 0, point


def ops_by_name(selection):
    return {point.test_name: point.ops_total // point.insn_total for point in selection}


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_apple_generations_are_told_by_behaviour(builder, generation):
    assert output(*arm(builder), generation, "amx", "detect") == f"{generation}\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_m2_has_100_modes(builder, compiler):
    every = points(*arm(builder, compiler=compiler), 2, "amx")
    assert len(names(every)) == 100 and all(point.right for point in every)
    assert_counts_match_the_model(every)
    ops = ops_by_name(every)
    assert (ops["fma32_mat_f32f32_x*y+z"], ops["fma32_mat_f32f32_x+z"]) == (512, 256)
    assert (ops["matint_i8i16_x*y+z"], ops["vecint_i8i32_x*y+z_x4"]) == (4096, 512)


def test_an_m1_has_76_and_is_refused_the_rest(builder):
    every = points(*arm(builder), 1, "amx")
    refused = names(point for point in every if not point.right)
    assert refused == {name for name in names(every) if "bf16" in name or name[-2:] in "x2 x4"}
    accepted = [point for point in every if point.test_name not in refused]
    assert len(names(accepted)) == 76
    assert_counts_match_the_model(accepted)


@pytest.mark.parametrize(
    "name, spacing, rows, bytes_per_z",
    [
        ("fma64_mat_f64f64_x*y+z", "near", {0, 1, 2}, 512),
        ("fma64_mat_f64f64_x*y+z", "far", {0, 4, 2}, 512),
        ("fma32_vec_f32f32_x*y", "far", {0, 32, 16}, 64),
        ("vecint_i8i32_x*y+z", "near", {0, 4, 8}, 256),
        ("vecfp_f16f32_x*y+z_x4", "far", {0, 8, 4}, 512),
    ],
)
def test_spacing_chooses_the_z_rows(builder, name, spacing, rows, bytes_per_z):
    [point] = [p for p in points(*arm(builder), 2, "amx") if p[:3] == (name, spacing, 3)]
    assert (point.rows, point.bytes_per_z) == (sum(1 << row for row in rows), bytes_per_z)


def test_the_sweep_writes_the_grid_of_the_modes_that_check(builder):
    result = run(*arm(builder), 1, "amx", "sweep", "matfp_*f16f16")
    assert result.returncode == 0 and "[1/1] matfp_f16f16_x*y+z" in result.stderr
    header, *rows = csv.reader(result.stdout.splitlines())
    assert header == COLUMNS.split()
    grid = [[s, z, "2048", t] for s in ("near", "far") for z in "12" for t in "12"]
    assert [row[1:5] for row in rows] == grid
    assert {(int(row[6]) / int(row[5]), row[8]) for row in rows} == {(2048, "GFLOPS")}

    result = run(*arm(builder), 1, "amx", "sweep", "_x4")
    assert (result.returncode, result.stdout) == (1, "")
    assert "10 modes fail their known-answer check" in result.stderr


def test_a_plain_arm_core_says_why_it_has_no_unit(builder):
    report = output(*arm(builder), 0, "-", "run")
    assert "cpu.matrix unsupported Apple AMX instructions are illegal here; the system" in report


# Operations of one instruction at 512 bits.
SME_OPS = {
    "fmopa_f32f32": 512,
    "fmopa_f64f64": 128,
    "fmopa_f16f32": 1024,
    "bfmopa_bf16f32": 1024,
    "smopa_i8i32": 2048,
    "smopa_i16i64": 512,
    "smopa_i16i32": 1024,
}


@pytest.mark.parametrize("size_bytes, compiler", [(16, "gcc"), (64, "gcc"), (64, "clang")])
def test_sme_really_runs(builder, size_bytes, compiler):
    """QEMU 7.2 has no SME2, and its smopa of bytes fills only every second row."""
    need(NEW_QEMU)
    every = points(NEW_QEMU, *sme(builder, size_bytes, compiler)[1:], 0, "sme")
    assert [point[:3] for point in every if not point.right] == []
    expected = {f"{name}_x*y+z": ops * size_bytes**2 // 64**2 for name, ops in SME_OPS.items()}
    assert ops_by_name(every) == expected


def test_the_regular_run_publishes_every_key(builder):
    lines = output(*sme(builder, 64), 0, "-", "run").splitlines()
    report = {key: rest for key, *rest in map(str.split, lines)}
    for kind, unit in (("f32_f32", "GFLOPS"), ("i16_i64", "GOPS")):
        for peak in PEAKS:
            assert report[f"cpu.matrix.{kind}.{peak}"] == report[f"cpu.sme.{kind}.{peak}"]
            assert report[f"cpu.sme.{kind}.{peak}"][1] == unit
        assert report[f"cpu.sme.{kind}.threads"] == ["1", "count"]
        assert 1 <= int(report[f"cpu.sme.{kind}.accumulators"][0]) <= 8
    assert report["cpu.apple_amx"][0] == "unsupported" and "cpu.matrix" not in report


def test_the_regular_run_on_an_m1_leaves_out_bf16(builder):
    lines = output(*arm(builder), 1, "-", "run").splitlines()
    report = {key: rest for key, *rest in map(str.split, lines)}
    assert report["cpu.apple_amx.generation"][0] == "1"
    for kind in ("bf16_bf16", "bf16_f32"):
        assert report[f"cpu.apple_amx.{kind}"][0] == "unsupported"
    # On the model's clock an instruction takes 100,000 ns, in whichever thread.
    operations = {"f16_f16": 2048, "f16_f32": 2048, "f32_f32": 512, "f64_f64": 128, "i8_i16": 4096,
                  "i8_i32": 2048, "i16_i16": 2048, "i16_i32": 2048}
    for kind, count in operations.items():
        for key in (f"cpu.{u}.{kind}.{p}" for u in ("apple_amx", "matrix") for p in PEAKS):
            assert float(report[key][0]) == pytest.approx(count / 100000, rel=0.005), key
        assert report[f"cpu.apple_amx.{kind}.threads"] == ["1", "count"]
    assert not {"rejected", "failed"} & {rest[0] for rest in report.values()}


@pytest.mark.parametrize("generation, compiler", [(1, "gcc"), (2, "gcc"), (2, "clang")])
def test_intel_amx_on_the_model(builder, generation, compiler):
    every = points(*x86(builder, compiler), generation, "amx")
    expected = {"tdpbf16ps_bf16f32_x*y+z": 16384, "tdpbssd_i8i32_x*y+z": 32768}
    if generation == 2:
        expected["tdpfp16ps_f16f32_x*y+z"] = 16384
    assert ops_by_name(every) == expected and all(point.right for point in every)
    assert_counts_match_the_model(every)


@pytest.mark.parametrize(
    "fault, reason", [("refused", "refused permission"), ("disabled", "has not enabled")]
)
def test_intel_amx_that_may_not_be_used_is_a_reason(builder, fault, reason):
    result = run(*x86(builder), 1, fault, "modes")
    assert result.returncode == 1 and reason in result.stderr


@pytest.mark.parametrize("family, units", [("amx", ["intel_amx", "apple_amx"]), ("sme", ["sme"])])
def test_this_chip_has_the_unit_or_says_why_not(daemon, family, units):
    command = daemon.command("--once", probes="matrix", fake=False)
    profile = real_profile(output(*command, env=daemon.env))
    peaks = [key for key in profile["values"] if key.startswith("cpu.matrix.")]
    gap = profile["unavailable"].get("cpu.matrix", {})
    assert gap.get("code") == (None if peaks else "unsupported")

    sweep = run(PROBED, "--sweep", family, "--sweep-time", "1e-4", "--sweep-threads", "1")
    if any(f"cpu.{unit}.generation" in profile["values"] for unit in units):
        assert peaks and sweep.returncode == 0 and "wrong result" not in sweep.stderr
    else:
        if family == "amx" and has_intel_amx():
            assert "refused permission" in sweep.stderr
        assert (sweep.returncode, sweep.stdout) == (1, "")
        assert sweep.stderr.startswith(f"probed: cannot sweep {family}: ")


def test_matrix_peaks_feed_the_status_and_the_roofline(daemon):
    figures = {"cpu.apple_amx.f16_f32.peak": 1500, "cpu.sme.f16_f32.peak": 2000}
    daemon.script(matrix={"done": {**figures, "cpu.sme.f16_f32.accumulators": 4}})
    daemon.start(probes="matrix")
    assert daemon.call("roofline", {"flops": 4e12, "type": "f16_f32"})["seconds"] == 2
    screen = " ".join(daemon.ctl("status").stdout.split())
    assert "Arm SME one core all cores accumulators threads f16 into f32 2000 GFLOPS - 4" in screen
