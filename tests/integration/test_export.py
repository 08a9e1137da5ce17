"""Each export, in the hands of its real consumer."""

import csv
import io
import json
import platform
import re
import socket
import struct
import subprocess
import urllib.request

import pytest
from harness import MUL, PATIENCE_S, PROBECTL, linux_only, need, output, run

HOSTILE = "a\"b'c $(touch ran) `touch ran` */ /* ??/ \\n é9 ,\\"
ARCH = platform.machine()
COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang"])
X86 = pytest.mark.skipif(ARCH != "x86_64", reason="for x86-64 only")

CHIP = {
    "advice.vector.bits": (256, "bits"),
    "advice.gather.loses": (1, "bool"),
    "advice.reduction.f32.accumulators": (8, "count"),
    "advice.copy.nontemporal_threshold": (12 << 20, "bytes"),
    "advice.select.mispredict_rate": (0.1, "fraction"),
    "cpu.l1d.size": (48 << 10, "bytes"),
    "cpu.fma.f32x8.latency": (4, "cycles"),
    "cpu.fma.f32x8.rthroughput": (0.5, "cycles"),
    "cpu.mul.i64.ratio": (300, "add=100"),
    "cpu.simd.f32.per_cycle": (32, "ops/cycle"),
    "cpu.simd.f32.peak": (80, "GFLOPS"),
    "cpu.simd.i8.peak": (320, "GOPS"),
    "cpu:1.clock.current": (2.5, "GHz"),
    "gpu.fma32.rate": (900, "Gop/s"),
    "mem.latency_ns": (90, "ns"),
    "mem.read.bandwidth": (20, "GB/s"),
    "cpu.later": (-1, '=1+"2",\\'),
    "run.dir": (1, "count"),
    MUL: (3, "cycles"),
}

SUM = """
float sum(const float *x, int n)
{
    float total = 0;
    BEFORE_LOOP
    for (int i = 0; i < n; i++)
        total += x[i] * x[i];
    return total;
}
"""
PRINT_SUM = """
#include <stdio.h>
int main(int argc, char **argv)
{
    static float x[4096];
    for (int i = 0; i < 4096; i++)
        x[i] = 1.0f / (float)(i % 97 + 2 + argc);
    printf("%a", sum(x, 4095 + argc));
}
"""
LOOKUP = """
void lookup(float *restrict out, const float *x, const int *index)
{
    for (int i = 0; i < 4096; i++)
        out[i] = 3 * x[index[i]];
}
"""


def fnv(*items):
    """As docs/formats.md defines it."""
    formats = {bool: "<?", int: "<Q", float: "<d"}
    state = 0xCBF29CE484222325
    for item in items:
        data = (
            item.encode() + b"\0"
            if isinstance(item, str)
            else struct.pack(formats[type(item)], item)
        )
        for byte in data:
            state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


@pytest.fixture
def profile(tmp_path):
    """Writes a profile as another machine or another release might have."""

    def write(figures=CHIP, arch=ARCH):
        rest = {"error": 0.0, "origin": "measured", "stable": True, "noisy": False}
        rest.update(measured_at=1.7e9, thermal_state="nominal")
        values = {
            k: {"value": float(v), "unit": u, **rest} for k, (v, u) in sorted(figures.items())
        }
        fingerprint = fnv(*(item for key in values for item in (key, values[key]["value"])))
        records = [item for key in values for item in (key, *values[key].values())]
        notes = ["gpu.name", HOSTILE, "machine.arch", arch, "machine.cpu_name", HOSTILE]
        integrity = fnv(
            7, fingerprint, True, len(values), *records, 1, "mem", "failed", HOSTILE, *notes
        )
        document = {
            "format": 1,
            "generation": 7,
            "fingerprint": f"{fingerprint:016x}",
            "settled": True,
            "integrity": f"{integrity:016x}",
            "machine": {"arch": arch, "cpu_name": HOSTILE},
            "devices": {"gpu": {"name": HOSTILE}},
            "values": values,
            "unavailable": {"mem": {"code": "failed", "message": HOSTILE}},
        }
        path = tmp_path / "profile.json"
        path.write_text(json.dumps(document))
        return path

    return write


def export(path, *words):
    return output(PROBECTL, "export", "--profile", path, *words)


def refusal(path, *words):
    result = run(PROBECTL, "export", "--profile", path, *words)
    assert result.stdout == ""
    return result.returncode, result.stderr


def assembly(compiler, source, *flags):
    return output(
        compiler, "-O3", "-Werror", "-DBEFORE_LOOP=", *flags, "-S", "-o-", "-xc", "-", input=source
    )


def printed(directory, compiler, source, *flags):
    output(compiler, *flags, "-o", directory / "program", "-", input=source)
    return output(directory / "program")


def stand_in(directory, body):
    path = directory / "a compiler"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_json_is_the_daemons_profile_and_round_trips(daemon, profile):
    daemon.start()
    path = daemon.directory / "export.json"
    assert daemon.ctl("export", "json", "--output", path).stdout == ""
    assert json.loads(path.read_text()) == daemon.call("profile")
    assert export(path, "json") == path.read_text()
    assert json.loads(export(profile(), "json")) == json.loads(profile().read_text())


def test_csv_has_every_record_and_no_formula(profile):
    text = subprocess.check_output([PROBECTL, "export", "csv", "--profile", profile()]).decode()
    rows = {row["key"]: row for row in csv.DictReader(io.StringIO(text, newline=""), strict=True)}
    assert text.count("\r\n") == text.count("\n") == len(CHIP) + 1
    assert {key: (float(row["value"]), row["unit"]) for key, row in rows.items()} == {
        **CHIP,
        "cpu.later": (-1, "'" + CHIP["cpu.later"][1]),
    }
    assert list(rows[MUL].values())[3:] == [
        "0",
        "measured",
        "true",
        "false",
        "1700000000",
        "nominal",
    ]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_env_reaches_a_shells_children_as_text(profile, tmp_path, shell):
    need(shell)
    lines = output(
        shell, "-c", 'eval "$(cat)"; env', input=export(profile(), "env"), cwd=tmp_path, env={}
    )
    variables = dict(line.split("=", 1) for line in lines.splitlines())
    assert variables["PROBED_GPU_NAME"] == HOSTILE and not (tmp_path / "ran").exists()
    assert variables["PROBED_CPU_MUL_I64_LATENCY"] == "3"
    assert variables["PROBED_CPU_1_CLOCK_CURRENT"] == "2.5"
    assert "PROBED_RUN_DIR" not in variables


@COMPILERS
@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++11")])
def test_header_compiles_and_keeps_types_and_text(profile, tmp_path, compiler, language):
    need(compiler, "g++")
    export(profile(), "c-header", "--output", tmp_path / "costs.h")
    source = f"""
        #include <stdio.h>
        #include "costs.h"
        #include "costs.h"
        #if PROBED_CPU_L1D_SIZE != 49152 || defined PROBED_CPU_L2_SIZE || defined PROBED_REDUCE_F64
        #error
        #endif
        {SUM.replace("BEFORE_LOOP", "PROBED_REDUCE_F32")}
        int main(void)
        {{
            float x[] = {{1, 2}};
            printf("%s|%g|%g|%016llx", PROBED_GPU_NAME, PROBED_CPU_MUL_I64_LATENCY / 2, sum(x, 2),
                   PROBED_FINGERPRINT);
        }}
"""
    flags = [*language, "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{tmp_path}"]
    fingerprint = json.loads(profile().read_text())["fingerprint"]
    assert printed(tmp_path, compiler, source, *flags) == f"{HOSTILE}|1.5|5|{fingerprint}"


@COMPILERS
def test_the_pragma_is_for_gcc_alone(profile, compiler):
    need(compiler)
    header = export(profile(), "c-header")
    asked = assembly(
        compiler, header + SUM.replace("BEFORE_LOOP", "PROBED_REDUCE_F32"), "-ffast-math"
    )
    assert (asked != assembly(compiler, header + SUM, "-ffast-math")) == (compiler == "gcc")


def test_keys_that_would_share_a_name_are_refused(profile):
    status, message = refusal(profile({"cpu.a.b": (1, "count"), "cpu.a_b": (2, "count")}), "env")
    assert status == 1 and "PROBED_CPU_A_B" in message


@X86
@COMPILERS
def test_default_flags_turn_off_only_gathers_that_clearly_lose(profile, compiler):
    need(compiler)

    def compiled(figures):
        flags = export(profile(figures), compiler).split()
        return assembly(compiler, LOOKUP, "-march=skylake", *flags)

    assert "vgather" not in compiled(CHIP)
    assert "vgather" in compiled({"advice.gather.pays": (0, "bool")})


@X86
@COMPILERS
def test_a_gather_switch_is_exported_only_if_it_works_with_avx512(profile, compiler):
    need(compiler)
    figures = {"advice.gather.loses": (1, "bool"), "cpu.gather.i32x16.rthroughput": (60, "cycles")}
    result = run(PROBECTL, "export", compiler, "--profile", profile(figures))
    flags = result.stdout.split()
    gathers = "vgather" in assembly(compiler, LOOKUP, "-march=skylake-avx512", *flags)
    assert gathers == (not flags) == ("still uses gathers" in result.stderr)


@X86
@pytest.mark.parametrize("bits", [128, 256, 512])
def test_the_vector_width_is_set_only_for_long_loops(profile, bits, compiler="gcc"):
    need(compiler)
    path = profile({"advice.vector.bits": (bits, "bits")})
    assert export(path, compiler) == "\n"
    assert export(path, compiler, "--long-loops") == f"-mprefer-vector-width={bits}\n"


def test_long_loop_flags_change_a_sum_only_with_fast_math(profile, tmp_path, compiler="gcc"):
    need(compiler)
    default, long = (
        export(profile(), compiler, *words).split() for words in ([], ["--long-loops"])
    )

    def total(*flags):
        return printed(tmp_path, compiler, SUM + PRINT_SUM, "-O3", "-DBEFORE_LOOP=", "-xc", *flags)

    assert total() == total(*default) == total(*long) != total("-ffast-math")
    assert assembly(compiler, SUM, "-ffast-math", *long) != assembly(
        compiler, SUM, "-ffast-math", *default
    )


@COMPILERS
def test_flags_serve_separate_compiling_and_linking(profile, tmp_path, compiler):
    need(compiler)
    flags = ["-Wall", "-Werror", *export(profile(), compiler).split()]
    output(
        compiler,
        *flags,
        "-c",
        "-xc",
        "-",
        "-o",
        tmp_path / "main.o",
        input="int main(void) { return 0; }",
    )
    output(compiler, *flags, tmp_path / "main.o", "-o", tmp_path / "main")


@X86
def test_a_boards_profile_needs_a_compiler_for_the_board(profile):
    need("gcc", "clang", "aarch64-linux-gnu-gcc")
    path = profile(arch="arm64")
    status, message = refusal(path, "gcc")
    assert status == 1 and "x86_64" in message and "aarch64" in message and "--compiler" in message

    compiler = "aarch64-linux-gnu-gcc"
    flags = export(path, "gcc", "--compiler", compiler, "--long-loops")
    assert "gather" not in flags + export(path, "clang") and "vector-width" not in flags
    plain = assembly(compiler, SUM, "-ffast-math")
    assert assembly(compiler, SUM, "-ffast-math", *flags.split()) != plain
    assert export(path, "glibc") == ""


@pytest.mark.parametrize("complaint", ["exit 1", "echo ignored >&2"])
def test_a_flag_that_this_version_dislikes_is_left_out(profile, tmp_path, complaint):
    need("gcc")
    older = stand_in(
        tmp_path, f'echo hello >&2\ncase "$*" in *l1-cache*) {complaint};; esac\nexec gcc "$@"'
    )
    result = run(
        PROBECTL, "export", "gcc", "--long-loops", "--profile", profile(), "--compiler", older
    )
    assert "l1-cache" not in result.stdout and "in-unroller=7" in result.stdout
    assert "does not accept --param=l1-cache-size=48" in result.stderr


def test_a_wrong_compiler_is_named_and_the_old_file_kept(profile, tmp_path):
    need("clang")
    kept = tmp_path / "flags"
    kept.write_text("old")
    for compiler, status, cause in [
        ("gcc; true", 1, "No such file"),
        ("true", 1, "neither gcc nor clang"),
        ("clang", 2, "export clang"),
        (stand_in(tmp_path, "echo no licence; exit 1"), 1, "no licence"),
    ]:
        result = refusal(profile(), "gcc", "--compiler", compiler, "--output", kept)
        assert result[0] == status and cause in result[1] and kept.read_text() == "old"


def test_output_replaces_only_a_regular_file(profile, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(tmp_path)
    assert "not a regular file" in refusal(profile(), "csv", "--output", link)[1]
    assert "No such file" in refusal(profile(), "csv", "--output", tmp_path / "no/file")[1]
    assert link.is_symlink()


@pytest.mark.parametrize(
    "words, cause",
    [
        (["promethues"], "did you mean prometheus?"),
        (["spreadsheet"], "json, csv, env"),
        (["csv", "--long-loops"], "does not take --long-loops"),
        (["clang", "--long-loops"], "clang has --plugin"),
        (["gcc", "--plugin"], "does not take --plugin"),
        (["glibc", "--compiler", "gcc"], "does not take --compiler"),
    ],
)
def test_wrong_usage(profile, words, cause):
    status, message = refusal(profile(), *words)
    assert status == 2 and cause in message


def test_absent_figures_give_no_flags_and_no_tunables(profile):
    need("gcc", "clang")
    path = profile({MUL: (3, "cycles")})
    assert export(path, "gcc", "--long-loops") == export(path, "clang") == "\n"
    assert export(path, "glibc") == "" and "no tunables" in refusal(path, "glibc")[1]


@X86
@pytest.mark.parametrize("advised, shown", [(12 << 20, 12 << 20), (4096, 0x4041)])
@linux_only("runs glibc")
def test_glibc_takes_the_tunables_beside_others(profile, advised, shown):
    need("ld.so")
    path = profile({"advice.copy.nontemporal_threshold": (advised, "bytes")})
    recipe = 'GLIBC_TUNABLES=${GLIBC_TUNABLES:+$GLIBC_TUNABLES:}$("$0" export glibc --profile "$1")'
    earlier = "GLIBC_TUNABLES=glibc.malloc.arena_max=3:glibc.cpu.x86_non_temporal_threshold=0x99999"
    listed = output("env", earlier, "sh", "-c", f"{recipe} ld.so --list-tunables", PROBECTL, path)
    assert f"glibc.cpu.x86_non_temporal_threshold: {shown:#x} " in listed
    assert "glibc.malloc.arena_max: 0x3 " in listed


def samples(text):
    return {name: float(value) for name, value in re.findall(r"^(probed_.*) (\S+)$", text, re.M)}


def test_promtool_passes_every_family_in_base_units(profile):
    need("promtool")
    text = export(profile(), "prometheus")
    result = run("promtool", "check", "metrics", input=text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert text.count('key="') == len(CHIP) and text.count("probed_other{") == 1
    assert (
        samples(text).items()
        >= {
            'probed_time_seconds{device="mem",key="mem.latency_ns"}': 9e-8,
            'probed_frequency_hertz{device="cpu:1",key="cpu:1.clock.current"}': 2.5e9,
            'probed_bandwidth_bytes_per_second{device="mem",key="mem.read.bandwidth"}': 2e10,
            'probed_width_bytes{device="advice",key="advice.vector.bits"}': 32,
            'probed_cost_ratio{device="cpu",key="cpu.mul.i64.ratio"}': 3,
            'probed_unavailable{code="failed",prefix="mem"}': 1,
            "probed_generation": 7,
        }.items()
    )


@linux_only("passes a socket as systemd does")
def test_node_exporter_serves_the_file(profile, tmp_path):
    need("prometheus-node-exporter")
    export(profile(), "prometheus", "--output", tmp_path / "probed.prom")
    # It is handed our own listening socket, so no other program can hold the port.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        start = 'LISTEN_PID=$$ LISTEN_FDS=1 exec prometheus-node-exporter "$@" 3<&0'
        options = ["--web.systemd-socket", "--collector.disable-defaults", "--collector.textfile"]
        options += [f"--collector.textfile.directory={tmp_path}"]
        with subprocess.Popen(["sh", "-c", start, "sh", *options], stdin=listener) as exporter:
            try:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/metrics"
                with direct.open(url, timeout=PATIENCE_S) as reply:
                    text = reply.read().decode()
            finally:
                exporter.terminate()
    assert "node_textfile_scrape_error 0" in text
    served, written = samples(text), samples((tmp_path / "probed.prom").read_text())
    assert sorted(served.values()) == sorted(written.values())
    assert all(served[name] == written[name] for name in written if 'key="' in name)
    assert json.loads(re.search(r'^probed_device_info.*name=(".*")}', text, re.M)[1]) == HOSTILE
