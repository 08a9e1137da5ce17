"""The released formats. Every later version must pass these with the fixtures as they are."""

import hashlib
import json
import platform
import re
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from harness import MUL, PROBECTL, ROOT, eventually, output, run

FIXTURES = ROOT / "tests/fixtures"
EXPORT = json.loads((FIXTURES / "format-1.json").read_text(encoding="utf-8"))
TABLE = json.loads((FIXTURES / "table-format-1.json").read_text())
VIEWS = {"current_costs": 40, "current_unavailable": 17, "run_history": 4, "cost_history": 108}
DIGESTS = {
    "format-1.db": "7d4dd811fcb7958d86cc26b960920a5815c102fb313b526a83051636896b6bd8",
    "format-1.json": "4d81044921e3c975eb497da16c5e91332e37550c7918d41bfc75fa1554d8ca3a",
    "format-1.profile": "fb7c5611801d3b3877415c5190aea4fe726b5018096452e7a93332b40664854b",
    "format-2.db": "d8b822a45fdc8b561a7fe5843548ae61904ccdd8c291d156167d39ac6d69235d",
    "table-format-1.instructions": (
        "533e1dd963cf032c0a10c7475ef47c68b4f77127cb000fe2b6821555f0e85d30"
    ),
    "table-format-1.json": "5dc407cc57fccbbb35b8818058e4aba4ed71b545a4753e07200c6a392d2ae526",
}


def read(database, view):
    with closing(sqlite3.connect(database)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(f"SELECT * FROM {view}")]


def holds(whole, part):
    """A later version may add fields."""
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    return whole == part


def export(path):
    return json.loads(output(PROBECTL, "export", "json", "--profile", path))


@pytest.mark.parametrize("name", DIGESTS)
def test_a_fixture_is_never_made_again(name):
    assert hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest() == DIGESTS[name]


def test_a_format_1_export_is_read_whole(tmp_path):
    output(PROBECTL, "verify", FIXTURES / "format-1.json")
    output(PROBECTL, "save", "--profile", FIXTURES / "format-1.json", tmp_path / "saved")
    content = {name: value for name, value in EXPORT.items() if name != "format"}
    for path in FIXTURES / "format-1.json", tmp_path / "saved":
        assert holds(export(path), content)


def test_a_format_1_profile_is_read_whole(tmp_path):
    """Reading the export back checks it against the integrity key, which covers every field."""
    profile = export(FIXTURES / "format-1.profile")
    assert (profile["fingerprint"], profile["integrity"]) == (
        "d2f468bfebb94e67",
        "8d406e8d626dbba8",
    )
    (tmp_path / "export").write_text(json.dumps(profile))
    assert export(tmp_path / "export") == profile


@pytest.fixture
def released(daemon):
    """The views of the database, which a daemon has then taken for its machine's in this boot."""
    here = daemon.start().call("profile")["machine"]
    daemon.stop()
    shutil.rmtree(daemon.run_dir)
    shutil.rmtree(daemon.state_dir)
    daemon.state_dir.mkdir()
    shutil.copyfile(FIXTURES / "format-1.db", daemon.database)
    daemon.sql(f"UPDATE machines SET identity = '{here['id']}'")
    daemon.sql(f"UPDATE publication SET boot_id = '{here['boot_id']}'")
    daemon.sql(f"UPDATE notes SET text = '{here['gpu_id']}' WHERE key = 'machine.gpu_id'")
    views = {view: read(daemon.database, view) for view in VIEWS}
    assert {view: len(rows) for view, rows in views.items()} == VIEWS
    daemon.start("--min-interval", "1000", probes="cpu,memory,matrix,gpu")
    return views


def test_a_migrated_database_has_the_schema_of_a_new_one(daemon, released):
    def definitions(rows):
        return {" ".join(re.sub("--.*", "", text).split()) for text, in rows}

    query = "SELECT sql FROM sqlite_master WHERE sql NOT NULL"
    with closing(sqlite3.connect(":memory:")) as new:
        new.executescript((ROOT / "schema.sql").read_text())
        assert definitions(daemon.sql(query)) == definitions(new.execute(query))


def is_kept(row):
    """What is derived is derived again at each start, by the rules of the day."""
    return row.get("origin") != "derived" and not row.get("prefix", "").startswith("advice")


def test_a_format_1_database_is_served_whole(daemon, released):
    profile = daemon.call("profile")
    values = {key: record for key, record in EXPORT["values"].items() if is_kept(record)}
    gaps = {key: gap for key, gap in EXPORT["unavailable"].items() if is_kept({"prefix": key})}
    assert holds(profile, {"values": values, "unavailable": gaps, "devices": EXPORT["devices"]})
    assert "advice.tile.l2.size" in profile["values"]
    assert profile["generation"] > EXPORT["generation"]

    assert len(daemon.call("history")) == VIEWS["run_history"]
    for each, row in zip(daemon.call("history"), reversed(released["run_history"])):
        assert ",".join(each.pop("groups")) == row["probe_groups"]
        assert all(each[name] == row[name] for name in row.keys() & each.keys())
    accepted = [row for row in released["cost_history"] if not row["rejection"]]
    for key in {row["key"] for row in accepted if is_kept(row)}:
        history = daemon.call("history", {"key": key})
        served = [(run["id"], run["record"]["value"]) for run in reversed(history)]
        assert served == sorted((r["run_id"], r["value"]) for r in accepted if r["key"] == key)


def test_a_format_1_database_keeps_its_views_and_takes_new_runs(daemon, released):
    daemon.stop()
    for view, rows in released.items():
        now = read(daemon.database, view)
        for row in rows if view.endswith("history") else filter(is_kept, rows):
            assert any(holds(candidate, row) for candidate in now), view

    # The fixture's last run was the first of three that must disagree with a stable value.
    daemon.script(cpu={"done": {MUL: 4}})
    daemon.start("--min-interval", "1000", probes="cpu,memory,matrix,gpu")
    for number, expected in (5, 3), (6, 4):
        run = daemon.call("measure", "cpu")
        assert (run["id"], run["stored"], daemon.value(MUL)) == (number, True, expected)
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
    assert not list(daemon.state_dir.glob("*corrupt*"))


def table_of(path):
    return json.loads(output(PROBECTL, "instructions", "--json", "--profile", path))


@pytest.mark.parametrize("name", ["table-format-1.instructions", "table-format-1.json"])
def test_a_format_1_table_is_read_whole(name):
    assert holds(table_of(FIXTURES / name), TABLE)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only for x86-64: it decodes such code")
def test_a_format_1_table_still_predicts():
    command = [PROBECTL, "predict", "--json", "--hex"]
    command += ["--profile", FIXTURES / "table-format-1.instructions"]
    lines = output(*command, input="480fafc048ffc975f7\nc5fc1006c5fc1107\n").splitlines()
    chain, copy = map(json.loads, lines)
    assert (chain["cycles"], chain["bound"], chain["error"]) == (3, "dependency", 1.5)
    assert (copy["cycles"], copy["limit"]) == (1, "the units that run vmovups m256, ymm")


def checksum(value, state=0xCBF29CE484222325):
    """As docs/formats.md defines it."""
    if isinstance(value, list):
        for item in value:
            state = checksum(item, state)
        return state
    if isinstance(value, dict):
        hashes = (checksum(v, checksum(k)) for k, v in value.items() if k != "checksum")
        data = struct.pack("<Q", sum(hashes) % 2**64)
    elif isinstance(value, str):
        data = value.encode() + b"\0"
    else:
        data = bytes([value]) if isinstance(value, bool) else struct.pack("<d", value)
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def test_rows_that_a_later_release_adds_to_a_table_are_skipped(tmp_path):
    later = json.loads(json.dumps(TABLE))
    later["model"]["values"].update({"revision": 1000, "teleport.rthroughput": 2})
    later["model"]["weights"] = {"teleports": [1, 2]}
    use = {"name": "teleport", "value": 2, "error": 0, "noisy": False}
    later["forms"]["imul r64, r64"]["resources"].append(use)
    later["checksum"] = f"{checksum(later):016x}"
    (tmp_path / "later").write_text(json.dumps(later, sort_keys=True))
    ours = table_of(tmp_path / "later")
    assert ours["forms"] == TABLE["forms"] and int(ours["checksum"], 16) == checksum(ours)

    use["value"] = 3
    result = run(PROBECTL, "verify", "-", input=json.dumps(later))
    assert result.returncode == 1 and "integrity" in result.stdout


def test_a_format_2_database_serves_its_table_while_the_new_model_is_measured(daemon):
    daemon.script(kinds=["P"], cpu={"done": {MUL: 3}}, instructions={"hold": True})
    here = daemon.start().call("profile")["machine"]
    daemon.stop()
    shutil.rmtree(daemon.state_dir)
    daemon.state_dir.mkdir()
    shutil.copyfile(FIXTURES / "format-2.db", daemon.database)
    daemon.sql(f"UPDATE machines SET identity = '{here['id']}'")
    daemon.sql(f"UPDATE form_table SET machine = '{here['id']}'")
    daemon.start(probes="cpu,instructions")
    eventually(lambda: any(call[0] == "instructions" for call in daemon.worker_calls()))
    table = daemon.call("instructions")
    assert holds(table, {name: TABLE[name] for name in ("forms", "model", "fingerprint")})
    assert not table["settled"]
    eventually(lambda: daemon.sql("SELECT core FROM form_table") == [("P",)])
    assert {row["form"] for row in read(daemon.database, "current_instructions")} == {
        *TABLE["forms"]
    }
