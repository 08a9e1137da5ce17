"""The instruction table through probectl and libprobed-code, served and saved."""

import csv
import html
import io
import json
import os
import re

import pytest
from harness import BUILD, FIGURES, PROBECTL, need, output, run
from tables import ABSENT, FORMS, IMUL, form, serve, state, table
from test_terminal import on_terminal

NO_DAEMON, DAMAGED = 9, 11


@pytest.fixture
def served(daemon):
    return serve(daemon)


@pytest.fixture
def saved(served, tmp_path):
    assert served.ctl("save", "--settled", tmp_path / "board").returncode == 0
    return tmp_path / "board"


def listed(daemon, *words):
    return json.loads(daemon.ctl("instructions", "--json", *words).stdout)


def ask(daemon, *names, **variables):
    env = {**daemon.env, **{name: str(value) for name, value in variables.items()}}
    return output(BUILD / "tests/table-client", *names, env=env).splitlines()


@pytest.mark.parametrize(
    "words, names",
    [
        ([], FORMS.keys()),
        (["IMUL  R64,R64"], {IMUL}),
        (["imul", "r64,", "r64"], {IMUL}),
        (["imul"], {IMUL, "imul r32, m32"}),
        (["xor", "div"], {"xor r32, r32", "div r64"}),
        (["mov *64, r64"], {"mov r64, r64", "mov m64, r64"}),
        (["vaddps"], {"{evex} vaddps ymm, ymm, ymm"}),
    ],
)
def test_a_pattern_is_a_name_a_mnemonic_or_a_glob(served, words, names):
    assert listed(served, *words)["forms"].keys() == names


def test_the_json_has_records_and_reasons(served):
    answer = listed(served)
    assert answer == served.call("instructions") and answer["unavailable"] == ABSENT
    assert answer["forms"][IMUL]["latency"].keys() == served.call("profile")["values"][
        "cpu.add.i64.latency"
    ].keys()
    assert "latency" not in answer["forms"]["mov m64, r64"]


def test_people_see_costs_notes_and_paths(served):
    text = served.ctl("instructions").stdout
    assert re.search(r"^ *imul r32, m32 +3 +8 +1 ", text, re.MULTILINE)
    assert re.search("mov r64, r64 .* eliminated", text)
    assert re.search("xor r32, r32 .* break the dependency", text)
    assert re.search("div r64 .* simple data: 10, 6", text)
    assert re.search("op2 to op1 +3 ", served.ctl("instructions", IMUL).stdout)


def test_an_unknown_form_gets_the_nearest_and_an_absent_one_its_reason(served):
    for name, hint in ("imul r64, r46", f'nearest are "{IMUL}"'), ("hlt", "privileged"):
        result = served.ctl("instructions", name)
        assert result.returncode == 1 and hint in result.stderr and not result.stdout


def test_names_stay_text_in_csv_and_on_a_terminal(daemon):
    serve(daemon, table({**FORMS, '=1+"2", \x1b[2J': form(1)}))
    text = daemon.ctl("instructions", "--csv").stdout
    rows = {row["form"]: row for row in csv.DictReader(io.StringIO(text))}
    assert (rows[IMUL]["latency"], rows[IMUL]["paths"]) == ("3", "op1>op1:3 op2>op1:3")
    assert len(rows) == len(FORMS) + 1 and not any(name.startswith("=") for name in rows)
    assert "\x1b" not in text + daemon.ctl("instructions").stdout


def test_a_terminal_shows_the_progress(daemon):
    steps = {"progress": "7 of 9 forms", "hold": True, "forms": table()}
    daemon.script(cpu={"done": FIGURES}, instructions=steps)
    daemon.start(probes="cpu,instructions")
    seen = on_terminal(daemon, "instructions", "--wait", until=b"7 of 9 forms")
    assert "instructions: 7 of 9 forms" in seen and IMUL in seen


@pytest.mark.parametrize("source", ["file", "socket", "profile", "table"])
def test_the_library_agrees_with_the_daemon(served, saved, source):
    summary = f"0 {len(FORMS) + 1} {state(served)['fingerprint']} 1"
    pins = {"profile": saved, "table": f"{saved}.instructions"}
    if source != "file":
        (served.run_dir / "instructions").unlink()
    if source != "socket":
        served.stop()
    names = ["IMUL r64,r64", "mov r64, r64", "xor r32, r32", "div r64", "mov m64, r64", "hlt"]
    assert ask(served, *names, PROBED_PROFILE=pins.get(source, "")) == [
        summary,
        f"3 1 [{IMUL}] 000 op1>op1:3 op2>op1:3",
        "0 0.25 [mov r64, r64] 100 op2>op1:0",
        "1 0.25 [xor r32, r32] 010 op1>op1:1",
        "18 10 [div r64] 001 rax>rax:18",
        "-2 0.5 [mov m64, r64] 000",
        '-2 -2 "hlt" has no cost (unsupported): privileged',
    ]


def test_without_a_daemon_the_fallback_answers(daemon):
    assert ask(daemon, IMUL) == [
        f"{NO_DAEMON} 0 {'0' * 16} 0",
        "-2 -2 there is no instruction table",
    ]


def test_a_table_travels_as_json(served, saved, tmp_path):
    text = json.dumps(listed(served), indent=1, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "table.json").write_bytes(text.encode("utf-16"))
    output(PROBECTL, "save", "--profile", tmp_path / "table.json", tmp_path / "again")
    for path in saved, tmp_path / "table.json", tmp_path / "again":
        assert f"{len(FORMS)} instruction forms" in output(PROBECTL, "verify", path)
        assert listed(served, "--profile", path) == listed(served)


def test_damage_fails_verify_and_pinning(served, saved):
    path = saved.with_suffix(".instructions")
    path.write_bytes(path.read_bytes().replace(b"privileged", b"Privileged"))
    assert "wrong checksum" in run(PROBECTL, "verify", saved).stdout
    assert ask(served, PROBED_PROFILE=saved)[0].startswith(f"{DAMAGED} 0")

    edited = listed(served)
    edited["forms"][IMUL]["latency"]["error"] = 0
    result = run(PROBECTL, "verify", "-", input=json.dumps(edited))
    assert result.returncode == 1 and "integrity" in result.stdout


def test_verify_names_an_impossible_cost(daemon):
    text = json.dumps(listed(serve(daemon, table({IMUL: form(0.001)}))))
    result = run(PROBECTL, "verify", "-", input=text)
    assert result.returncode == 1 and f"{IMUL}: rthroughput is 0.001" in result.stdout


def test_diff_names_the_costs_that_differ(served, saved):
    assert json.loads(served.ctl("diff", "--json", saved).stdout) == {}
    served.script(instructions={"forms": table({"mov m64, r64": form(1), "nop": form(0.2)})})
    served.call("measure", "instructions")
    changes = json.loads(served.ctl("diff", "--json", saved).stdout)
    assert changes.keys() == {"mov m64, r64: rthroughput", "nop: rthroughput"}
    assert re.search("mov m64, r64 +rthroughput +0.5 +1", served.ctl("diff", saved).stdout)


def test_a_save_without_a_table_leaves_no_older_one(served, saved):
    served.stop()
    assert served.start().ctl("save", saved).returncode == 0
    assert "has no instruction table" in served.ctl("instructions", "--profile", saved).stderr


USE_THE_PAGE = """<script>
const box = document.getElementById("form-search");
const names = () => [...document.querySelectorAll("#forms tbody tr")]
  .filter((row) => row.offsetHeight).map((row) => row.cells[0].textContent);
const steps = [names().length];
for (const text of ["IMUL r64", "<b>", "mov"]) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
  steps.push(names());
}
box.value = "";
for (let i = 0; i < 2; i++) {
  document.querySelectorAll("#forms th button")[1].click();
  steps.push(names().slice(0, 2));
}
document.title = JSON.stringify(steps);
</script>"""


def test_the_reports_table_is_searched_and_sorted_in_a_browser(daemon, tmp_path):
    need("chromium")
    many = {f"op{i} r8": form(1, 2) for i in range(300)}
    serve(daemon, table({**FORMS, **many, "<b>&amp;</script>": form(1, 2)}))
    (tmp_path / "page.html").write_text(daemon.ctl("report").stdout + USE_THE_PAGE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    page = output(*command, f"--user-data-dir={tmp_path}/user", (tmp_path / "page.html").as_uri())
    assert json.loads(html.unescape(re.search("<title>(.*?)</title>", page)[1])) == [
        200,
        [IMUL],
        ["<b>&amp;</script>"],
        ["mov m64, r64", "mov r64, r64"],
        ["mov r64, r64", "xor r32, r32"],
        ["div r64", "{evex} vaddps ymm, ymm, ymm"],
    ]
