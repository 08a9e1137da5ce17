"""How the daemon keeps the instruction table: beside the profile, and never in its way."""

import json
import os
import platform
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from cores import needs_generator
from harness import BUILD, FIGURES, MUL, PROBED, ROOT, RpcError, eventually, need, output, run
from tables import ABSENT, FORMS, IMUL, form, serve, state, table

MICROCODE = "sys/devices/system/cpu/cpu0/microcode/version"
BOTH = "cpu,instructions"


def table_calls(daemon):
    return [call for call in daemon.worker_calls() if call[0] == "instructions"]


def latency(daemon):
    return daemon.call("instructions", IMUL)["forms"][IMUL]["latency"]["value"]


def test_it_has_its_own_file_and_leaves_the_profile_alone(daemon):
    alone = daemon.start().call("profile")
    daemon.stop()
    shutil.rmtree(daemon.state_dir)
    profile = serve(daemon).call("profile")
    assert profile["fingerprint"] == alone["fingerprint"] != state(daemon)["fingerprint"]
    assert profile["values"].keys() == alone["values"].keys()
    assert profile["unavailable"].keys() == alone["unavailable"].keys()
    assert (daemon.run_dir / "instructions").read_bytes().startswith(b"PROBEI")


def test_a_released_list_of_probes_leaves_it_out(daemon):
    serve(daemon).stop()
    daemon.start(probes="cpu,memory,matrix,gpu")
    assert state(daemon) is None and not (daemon.run_dir / "instructions").exists()
    with pytest.raises(RpcError, match="turned off by --probes"):
        daemon.call("instructions")


def test_once_measures_it_only_when_named(daemon):
    daemon.script(cpu={"done": FIGURES}, instructions={"forms": table()})
    plain = [PROBED, "--once", "--worker", daemon.worker, "--procfs", daemon.procfs]
    assert "instructions" not in json.loads(output(*plain, env=daemon.env))
    assert not table_calls(daemon)
    both = json.loads(output(*daemon.command("--once", probes=BOTH), env=daemon.env))
    assert both["instructions"]["forms"].keys() == FORMS.keys() and MUL in both["values"]


def test_nothing_that_was_released_waits_for_it(daemon):
    daemon.script(cpu={"done": FIGURES}, instructions={"hold": True, "forms": table()})
    daemon.start(probes=BOTH)
    eventually(lambda: table_calls(daemon))
    for words in ["--wait"], ["--settled"], ["measure"], ["save", "--wait", daemon.sysfs / "p"]:
        assert daemon.ctl(*words).returncode == 0
    assert not state(daemon)["ready"]
    assert "not complete after" in daemon.ctl("instructions", "--wait", "--timeout=0").stderr
    daemon.release()
    assert IMUL in daemon.ctl("instructions", "--settled").stdout


def test_it_survives_a_reboot(daemon):
    before = serve(daemon).call("instructions")
    daemon.stop()
    shutil.rmtree(daemon.run_dir)
    daemon.sql("UPDATE publication SET boot_id = 'an earlier one'")
    daemon.script(cpu={"done": FIGURES}, instructions={"hold": True})
    daemon.start(probes=BOTH)
    eventually(lambda: len(table_calls(daemon)) == 2)  # which tries the unsupported forms again
    assert daemon.call("instructions") == before and state(daemon)["settled"]
    assert table_calls(daemon)[1][1] == "full" and (daemon.run_dir / "instructions").exists()


def kinds(daemon):
    return daemon.call("status")["kinds"]


def serve_hybrid(daemon):
    slow = {"cpu:1": {"forms": table({IMUL: form(2, 5)})}}
    daemon.script(kinds=["P", "E"], cpu={"done": FIGURES}, instructions={"forms": table()}, **slow)
    daemon.start(probes=BOTH)
    eventually(lambda: kinds(daemon).get("cpu:1", {}).get("settled"))
    return daemon


def test_each_kind_of_core_has_a_table_that_survives_a_restart(daemon):
    serve_hybrid(daemon).stop()
    calls = len(daemon.worker_calls())
    shutil.rmtree(daemon.run_dir)
    found = kinds(serve_hybrid(daemon))
    assert found["cpu"] == state(daemon) and len(daemon.worker_calls()) == calls
    assert {kind: found[kind]["forms"] for kind in found} == {"cpu": len(FORMS), "cpu:1": 1}
    for kind, cycles in ("cpu", 3), ("cpu:1", 5), ({"kind": "cpu:1"}, 5):
        assert daemon.call("instructions", IMUL, kind)["forms"][IMUL]["latency"]["value"] == cycles
    assert (daemon.run_dir / "instructions.cpu:1").exists()
    assert daemon.sql(f"SELECT latency FROM current_instructions WHERE form = '{IMUL}'") == [(3,)]
    for method, param in ("instructions", IMUL), ("predict", "90"):
        with pytest.raises(RpcError, match="^unavailable.*cpu:2; there are: cpu, cpu:1"):
            daemon.call(method, param, "cpu:2")
        with pytest.raises(RpcError, match="^bad_params"):
            daemon.call(method, param, {"kind": 1})


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
@pytest.mark.parametrize("design, cycles", [("P", 3), ("E", 5)])
def test_another_cpu_set_keeps_the_table_of_its_cores(daemon, design, cycles):
    need("taskset")
    serve_hybrid(daemon).stop()
    daemon.script(kinds=[design], cpu={"done": FIGURES}, instructions={"hold": True})
    daemon.start(probes=BOTH, wrapper=["taskset", "-c", min(os.sched_getaffinity(0))])
    eventually(lambda: state(daemon)["settled"])
    assert latency(daemon) == cycles and list(kinds(daemon)) == ["cpu"]
    assert daemon.call("instructions")["machine"]["id"] == daemon.call("profile")["machine"]["id"]
    query = f"SELECT latency FROM current_instructions WHERE form = '{IMUL}'"
    assert daemon.sql(query) == [(cycles,)]
    eventually(lambda: not (daemon.run_dir / "instructions.cpu:1").exists())


def test_a_full_disk_is_reported_and_a_clean_stop_then_stores_the_table(daemon):
    pid, unlimited = serve(daemon).process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    daemon.script(instructions={"hold": True, "forms": table({IMUL: form(1, 4)})})
    with ThreadPoolExecutor() as pool:
        measured = pool.submit(daemon.call, "measure", "instructions")
        eventually(lambda: len(table_calls(daemon)) == 2)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (32768, unlimited[1]))
        daemon.release()
        assert not measured.result()["stored"]
    storage = daemon.call("status")["storage"]
    assert not storage["ok"] and "instruction table is not stored" in storage["message"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
    daemon.stop()
    assert daemon.sql(f"SELECT latency FROM current_instructions WHERE form = '{IMUL}'") == [(4,)]


def test_it_resumes_after_a_kill(daemon):
    first = table({IMUL: FORMS[IMUL]}, settled=False)
    daemon.script(cpu={"done": FIGURES}, instructions={"early_forms": first, "hold": True})
    daemon.start(probes=BOTH)
    eventually(lambda: daemon.sql("SELECT * FROM current_instructions"))
    daemon.kill()
    serve(daemon, table({"nop": form(0.2)}))
    assert daemon.call("instructions")["forms"].keys() == {IMUL, "nop"}


def test_new_microcode_withdraws_it_and_has_it_measured_again(daemon):
    daemon.put(MICROCODE, "0x1")
    serve(daemon, None, "--poll-interval=0.02", "--min-interval=0")
    steps = {"hold": True, "forms": table({IMUL: form(1, 4)})}
    daemon.script(cpu={"done": FIGURES}, instructions=steps)
    daemon.put(MICROCODE, "0x2")
    eventually(lambda: len(table_calls(daemon)) > 1)
    assert state(daemon)["forms"] == 0 and not (daemon.run_dir / "instructions").exists()
    daemon.release()
    eventually(lambda: state(daemon)["settled"])
    assert (state(daemon)["forms"], latency(daemon)) == (1, 4)


@pytest.mark.parametrize("microcode, probes", [("0x1", "cpu"), ("0x2", BOTH)])
def test_a_file_that_no_longer_holds_is_gone_before_the_first_answer(daemon, microcode, probes):
    daemon.put(MICROCODE, "0x1")
    serve(daemon).stop()
    daemon.put(MICROCODE, microcode)
    daemon.script(cpu={"hold": True}, instructions={"hold": True})
    daemon.start(probes=probes, wait=False)
    assert not (daemon.run_dir / "instructions").exists()


def test_a_restart_leaves_no_gap_in_the_file(daemon):
    serve(daemon).stop()
    daemon.start(probes=BOTH, wait=False)
    assert (daemon.run_dir / "instructions").exists()


def test_the_history_keeps_changes_and_no_copies(daemon):
    serve(daemon)
    assert daemon.call("measure", "instructions")["stored"]
    assert daemon.sql("SELECT * FROM instruction_history") == []
    changed = {IMUL: {**FORMS[IMUL], "latency": form(1, 4)["latency"]}}
    daemon.script(instructions={"forms": table(changed)})
    assert daemon.ctl("measure", "instructions").returncode == 0
    history = daemon.sql("SELECT form, kind, old_value, new_value FROM instruction_history")
    assert history == [(IMUL, "latency", 3, 4)] and len(table_calls(daemon)) == 3


def test_the_views_show_it(daemon):
    serve(daemon)
    rows = daemon.sql("SELECT form, latency, rthroughput FROM current_instructions")
    assert len(rows) == len(FORMS) and {(IMUL, 3, 1), ("mov m64, r64", None, 0.5)} < set(rows)
    query = "SELECT destination, value FROM current_instruction_costs WHERE source = 'address'"
    assert daemon.sql(query) == [("op1", 8)]
    query = "SELECT form, message FROM current_instructions_unavailable"
    assert daemon.sql(query) == [("hlt", "privileged")]


def test_a_cost_altered_in_the_database_is_measured_again(daemon):
    serve(daemon).stop()
    daemon.sql("UPDATE form_costs SET value = 9000 WHERE kind = 'latency'")
    assert latency(serve(daemon)) == 3 and len(table_calls(daemon)) == 2


def test_a_dead_worker_is_reported_and_the_costs_stay(daemon):
    serve(daemon).script(instructions={"signal": "SIGSEGV"})
    result = daemon.ctl("measure", "instructions")
    assert result.returncode == 1 and "signal 11" in result.stderr
    assert "signal 11" in state(daemon)["failure"] and latency(daemon) == 3


SWITCHED_OFF = {"push r64": {"code": "disabled", "message": "off", "extension": "base"}}


@needs_generator
@pytest.mark.parametrize(
    "version, gaps, runs", [(0, ABSENT, 1), (1, ABSENT, 2), (0, SWITCHED_OFF, 2)]
)
def test_a_restart_redoes_a_table_from_another_decoder_or_with_disabled_forms(
    daemon, version, gaps, runs
):
    machine = {"arch": platform.machine().replace("arm64", "aarch64"), "decoder_version": version}
    content = table(machine=machine, unavailable=gaps)
    serve(daemon, content).stop()
    serve(daemon, content)
    assert len(table_calls(daemon)) == runs


def test_the_method_gives_a_large_table_in_pages(daemon):
    forms = {f"op{i} r64": form(1) for i in range(1200)}
    serve(daemon, table(forms))
    page, seen = {"next": ""}, []
    while "next" in page:
        page = daemon.call("instructions", {"after": page["next"]})
        assert len(page["forms"]) <= 500
        seen += [*page["forms"], *page["unavailable"]]
    assert sorted(seen) == sorted([*forms, *ABSENT])


@pytest.mark.parametrize(
    "params, problem",
    [
        ([3], "^bad_params"),
        ([{"after": 3}], "^bad_params"),
        (["imul"] * 9, "^limit"),
        (["x" * 500], "^limit"),
        (["imull r64, r64"], f'^unknown_key.*nearest are "{IMUL}"'),
    ],
)
def test_the_method_refuses_bad_params(daemon, params, problem):
    with pytest.raises(RpcError, match=problem):
        serve(daemon).call("instructions", *params)


@pytest.mark.skipif(not (BUILD / "tests/confined").exists(), reason="this build has no seccomp")
def test_the_sandbox_denies_files_sockets_processes_and_writable_code():
    output(BUILD / "tests/confined")


def test_once_saves_a_table_for_each_kind_that_the_real_worker_finds(daemon, tmp_path):
    options = "--once", "--settle=0", "--save", tmp_path / "chip"
    env = {**daemon.env_for_traps(), "HWLOC_XMLFILE": str(ROOT / "tests/fixtures/hybrid.xml")}
    output(*daemon.command(*options, probes="instructions", fake=False), env=env)
    command = BUILD / "client/probectl", "instructions", "--json", "--profile", tmp_path / "chip"
    fast, slow = (json.loads(output(*command, "--kind", kind)) for kind in ("cpu", "cpu:1"))
    assert {*fast["forms"], *fast["unavailable"]} == {*slow["forms"], *slow["unavailable"]} != set()


def test_the_real_worker_tries_an_unsupported_form_again_when_asked(daemon):
    if not (BUILD / "tests/check-generated").exists():
        pytest.skip("this build generates no instructions")
    name = IMUL if platform.machine() == "x86_64" else "mul x, x, x"
    serve(daemon, table({}, unavailable={name: ABSENT["hlt"]})).stop()
    daemon.env = daemon.env_for_traps()
    daemon.start("--settle=0", probes="instructions", fake=False)
    assert daemon.ctl("measure", "instructions").returncode == 0
    assert name in daemon.call("instructions", name)["forms"]


def test_the_real_worker_gives_every_form_a_cost_or_a_reason(daemon):
    command = daemon.command("--once", "--settle=0", probes="instructions", fake=False)
    text = output(*command, env=daemon.env_for_traps())
    found = json.loads(text)["instructions"]
    assert run(BUILD / "client/probectl", "verify", "-", input=text).returncode == 0
    assert all(absence["message"] for absence in found["unavailable"].values())
    if not (BUILD / "tests/check-generated").exists():
        assert found["unavailable"]["*"]["code"] == "unsupported"
        return
    assert found["machine"]["decoder_version"] > 0
    lines = [line.split("\t") for line in output(BUILD / "tests/check-generated").splitlines()]
    assert {name for *_, name in lines} == found["forms"].keys() | found["unavailable"].keys()
    assert len(found["forms"]) > 0.9 * sum(verdict == "ok" for verdict, *_ in lines)
    assert found["forms"].get(IMUL, found["forms"].get("mul x, x, x"))["paths"]
