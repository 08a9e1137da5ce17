"""Tables of several kinds of core, and table files that are damaged or change under a client."""

import json
import lzma
import subprocess

import pytest
from harness import BUILD, FIGURES, PROBECTL, ROOT, eventually, output, run
from tables import FORMS, IMUL, form, serve, table

CRAMPED = BUILD / "tests/cramped"


def cramped(env, *words, code=b"\x90" * 4):
    command = [CRAMPED, *words]
    return subprocess.run(command, input=code, env=env, stdout=subprocess.PIPE, check=True).stdout


@pytest.fixture
def hybrid(daemon):
    steps = {"instructions": {"forms": table()}, "cpu:1": {"forms": table({IMUL: form(2, 5)})}}
    daemon.script(cpu={"done": FIGURES}, kinds=["big", "little"], **steps)
    daemon.start(probes="cpu,instructions")
    eventually(lambda: daemon.call("status")["kinds"].get("cpu:1", {}).get("settled"))
    return daemon


def latency(daemon, *words):
    answer = json.loads(daemon.ctl("instructions", "--json", *words).stdout)
    return answer["forms"][IMUL]["latency"]["value"]


@pytest.mark.parametrize("source", ["file", "socket", "saved"])
def test_each_kind_has_its_own_table(hybrid, tmp_path, source):
    words = ["--profile", tmp_path / "board"] if source == "saved" else []
    assert hybrid.ctl("save", "--settled", tmp_path / "board").returncode == 0
    if source == "socket":
        (hybrid.run_dir / "instructions.cpu:1").unlink()
    assert latency(hybrid, *words) == latency(hybrid, "--kind", "cpu", *words) == 3
    assert latency(hybrid, "--kind", "cpu:1", *words) == 5
    for kind in "cpu:2", "../profile":
        result = hybrid.ctl("instructions", "--kind", kind, *words)
        assert result.returncode == 2 and "the kinds are: cpu, cpu:1" in result.stderr


def test_status_and_the_library_know_the_kinds(hybrid):
    assert "Instructions, cpu:1" in hybrid.ctl("status").stdout
    assert cramped(hybrid.env, "gpu").endswith(b"the kinds are: cpu, cpu:1\n")


def test_time_refuses_an_unknown_kind():
    result = run(PROBECTL, "time", "--hex", "--kind", "cpu:9", input="90")
    assert result.returncode == 2 and "the kinds are: cpu" in result.stderr


def test_a_published_table_with_a_zeroed_part_is_neither_served_nor_saved(daemon, tmp_path):
    path = serve(daemon).run_dir / "instructions"
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(whole[:-256] + bytes(256))
    assert daemon.ctl("save", tmp_path / "board").returncode == 0
    assert f"{len(FORMS)} instruction forms" in output(PROBECTL, "verify", tmp_path / "board")


def test_an_open_table_outlasts_its_file_and_needs_little_stack(daemon):
    serve(daemon)
    by_file = cramped(daemon.env, "cpu", daemon.run_dir / "instructions")
    assert by_file.startswith(b"%d forms" % (len(FORMS) + 1))
    assert cramped(daemon.env) == by_file  # by the socket


def test_looking_for_a_table_needs_little_stack(tmp_path):
    (tmp_path / "probed").mkdir()
    (tmp_path / ".cache/probed/measured").mkdir(parents=True)
    env = {"HOME": str(tmp_path), "PROBED_RUN_DIR": str(tmp_path / "probed")}
    assert cramped(env).startswith(b"no daemon")


def test_a_real_table_predicts_on_little_stack(tmp_path):
    image = lzma.decompress((ROOT / "tests/fixtures/chips/zen3/table.xz").read_bytes())
    (tmp_path / "board.instructions").write_bytes(image)
    (tmp_path / "board").touch()
    loop = bytes.fromhex("480fafc0 48ffc9 75f7")  # imul, dec, jnz
    answer = cramped({"PROBED_PROFILE": str(tmp_path / "board")}, code=loop)
    assert answer.endswith(b"cycles\n") or b"x86_64" in answer  # only that build can decode it
