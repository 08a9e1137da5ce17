import os
import resource
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import CLOCK, FIGURES, MUL, RpcError, eventually, need, output, run

MICROCODE = "sys/devices/system/cpu/cpu0/microcode/version"
DAY_S = 86400
STRICT_UMASK = ["sh", "-c", 'umask 077 && exec "$@"', "sh"]


def add_runs(daemon, count, apart_s):
    """Repeats the first run, so that `count` more lead up to the time at which it was made."""
    with closing(sqlite3.connect(daemon.database)) as db:
        db.executescript(f"""
            BEGIN;
            UPDATE runs SET started_at = started_at - {count * apart_s};
            WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})
            INSERT INTO runs SELECT 1 + i, machine_id, boot_id, started_at + i * {apart_s}, seconds,
                'periodic', probe_groups, thermal_state, celsius, outcome, message, i * {apart_s}
            FROM n, runs;
            INSERT INTO run_values SELECT id, key_id, id - 1, value, error, origin, noisy, rejection
            FROM runs, run_values WHERE id > 1;
            UPDATE keys SET last_run_id = {count + 1}, accepted_run_id = {count + 1};
            COMMIT;
        """)


def stored_runs(daemon):
    return [id for (id,) in daemon.sql("SELECT id FROM run_history ORDER BY id")]


def stored_value(daemon, key):
    rows = daemon.sql(f"SELECT value FROM current_costs WHERE key = '{key}'")
    return rows[0][0] if rows else None


def files_in(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.suffix != ".lock"}


def test_the_current_costs_are_one_query(daemon):
    served = daemon.start().call("profile")["values"]
    stored = daemon.sql("SELECT key, value, unit FROM current_costs ORDER BY key")
    assert stored == [(key, record["value"], record["unit"]) for key, record in served.items()]


def test_another_user_can_read_them_with_the_daemon_up_or_down(daemon, as_nobody):
    need("sqlite3")
    query = ["sqlite3", daemon.database, f"SELECT value FROM current_costs WHERE key = '{MUL}'"]
    daemon.start(wrapper=STRICT_UMASK)
    assert output(*query, **as_nobody) == "3.0\n"
    daemon.kill()
    assert output(*query, **as_nobody) == "3.0\n"
    daemon.start(wrapper=STRICT_UMASK).stop()
    assert output(*query, **as_nobody) == "3.0\n"
    assert output(*query) == "3.0\n"  # Root's reading deletes a log, if there is one.
    assert output(*query, **as_nobody) == "3.0\n"


def test_an_open_reader_holds_up_no_commit(daemon):
    daemon.start().stop()
    with closing(sqlite3.connect(daemon.start().database)) as db:
        db.execute("BEGIN").execute("SELECT * FROM current_costs")
        assert daemon.call("measure")["stored"]


def test_a_reader_from_before_the_start_delays_only_the_storing(daemon):
    daemon.start().stop()
    with closing(sqlite3.connect(daemon.database)) as db:
        db.execute("BEGIN").execute("SELECT * FROM current_costs")
        assert daemon.start().value(MUL) == 3 and len(daemon.worker_calls()) == 1
        eventually(lambda: "locked" in daemon.call("status")["storage"]["message"])
    assert daemon.call("measure")["stored"]
    assert daemon.sql("PRAGMA journal_mode") == [("wal",)]


def test_a_restart_serves_the_stored_profile_without_measuring(daemon):
    before = daemon.start().call("profile")
    daemon.stop()
    shutil.rmtree(daemon.run_dir)
    after = daemon.start(wait=False).call("profile")
    assert (after["values"], after["fingerprint"]) == (before["values"], before["fingerprint"])
    assert after["generation"] > before["generation"]
    assert not daemon.call("status")["measuring"]
    assert daemon.triggers() == ["boot"]


def test_hysteresis_counts_across_restarts(daemon):
    daemon.start()
    daemon.script(cpu={"done": {**FIGURES, MUL: 4}})
    for expected in (3, 3, 4):
        daemon.stop()
        daemon.start().call("measure")
        assert daemon.value(MUL) == expected
    history = daemon.call("history", {"key": "cpu.mul.i64.ratio", "limit": 4})
    assert [run["record"]["value"] for run in history] == [400, 400, 400, 300]


def test_a_new_boot_serves_stable_figures_while_it_measures(daemon):
    daemon.start().stop()
    daemon.sql("UPDATE publication SET boot_id = 'an earlier one'")
    daemon.script(cpu={"hold": True, "done": FIGURES})
    assert daemon.start(wait=False).value(MUL) == 3
    with pytest.raises(RpcError, match="^not_ready"):
        daemon.value(CLOCK)
    daemon.release()
    daemon.wait()
    assert daemon.triggers() == ["boot", "boot"]


def test_changed_hardware_starts_from_nothing(daemon):
    daemon.start().stop()
    daemon.put(MICROCODE, "0xfeed")
    daemon.script(cpu={"hold": True, "done": {**FIGURES, MUL: 4}})
    assert not daemon.start(wait=False).keys()
    eventually(lambda: not (daemon.run_dir / "profile").exists())
    daemon.release()
    daemon.wait()
    assert daemon.value(MUL) == 4
    assert daemon.triggers() == ["boot", "hardware"]


def test_an_altered_figure_is_not_served(daemon):
    daemon.start().stop()
    daemon.sql(f"UPDATE figures SET value = 0.2 WHERE key = '{MUL}'")
    assert daemon.start().value(MUL) == 3
    assert "dropped the stored" in daemon.log()


def test_a_locked_database_delays_only_the_storing(daemon):
    daemon.start()
    with closing(sqlite3.connect(daemon.database)) as db:
        db.execute("BEGIN IMMEDIATE")
        daemon.script(cpu={"done": {**FIGURES, CLOCK: 2}})
        assert not daemon.call("measure")["stored"]
        assert daemon.value(CLOCK) == 2
        assert "locked" in daemon.ctl("status").stdout
    eventually(lambda: daemon.call("status")["storage"]["ok"])
    assert daemon.triggers() == ["boot", "manual"]


def test_a_run_made_while_the_database_was_unreadable_joins_its_history(daemon):
    daemon.start().call("measure")
    before = daemon.call("status")["generation"]
    daemon.stop()
    with closing(sqlite3.connect(daemon.database)) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert daemon.start().call("status")["generation"] > before
        assert daemon.value(MUL) == 3
    answer = daemon.call("measure")
    assert answer["stored"] and answer["id"] == 4
    assert daemon.triggers() == ["boot", "manual", "boot", "manual"]


def check_outage(daemon, cause, mend):
    daemon.script(cpu={"done": {**FIGURES, CLOCK: 2}})
    assert not daemon.call("measure")["stored"]
    assert daemon.value(CLOCK) == 2
    storage = daemon.call("status")["storage"]
    assert not storage["ok"] and cause in storage["message"]
    assert daemon.triggers() == ["boot"]
    mend()
    daemon.script(cpu={"done": {**FIGURES, CLOCK: 3}})
    assert daemon.call("measure")["stored"] and daemon.call("status")["storage"]["ok"]
    history = daemon.call("history", {"key": CLOCK})
    assert [run["record"]["value"] for run in history] == [3, 2, 2.5]
    assert not list(daemon.state_dir.glob("*corrupt*"))


@pytest.mark.skipif(sys.platform != "linux", reason="limits a running process")
def test_a_full_disk_delays_only_the_storing(daemon):
    pid, unlimited = daemon.start().process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (32768, unlimited[1]))  # less than the log has
    check_outage(daemon, "disk", lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited))


def test_a_read_only_database_delays_only_the_storing(daemon):
    def set_mode(mode):
        for path in daemon.state_dir.glob("probed.db*"):
            path.chmod(mode if path.suffix != ".lock" else 0o600)

    bound = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    need(*bound[:1])
    daemon.start().stop()
    set_mode(0o444)
    assert daemon.start(wrapper=bound).value(MUL) == 3 and len(daemon.worker_calls()) == 1
    check_outage(daemon, "readonly", lambda: set_mode(0o644))


def test_a_deleted_database_is_begun_again(daemon):
    for path in daemon.start().state_dir.glob("probed.db*"):
        path.unlink()
    assert daemon.call("measure")["stored"]
    assert daemon.sql(f"SELECT value FROM current_costs WHERE key = '{MUL}'") == [(3,)]


def test_a_corrupt_database_is_moved_aside(daemon):
    daemon.put("state/probed.db", "not a database" * 100)
    assert daemon.start().triggers() == ["boot"]
    [aside] = daemon.state_dir.glob("probed.db.corrupt-*[0-9]")
    assert aside.read_text() == "not a database" * 100


def spoil_readings(daemon):
    """Damages the pages of an early run's readings, which no start or commit looks at."""
    daemon.sql("UPDATE run_values SET origin = 'spoil this' WHERE run_id = 2")
    [(size,)], content = daemon.sql("PRAGMA page_size"), daemon.database.read_bytes()
    pages = [content[at:][:size] for at in range(0, len(content), size)]
    spoiled = b"".join(b"\xee" * size if b"spoil this" in page else page for page in pages)
    daemon.database.write_bytes(spoiled)


@pytest.mark.parametrize("met_by", ["history", "pruning"])
def test_corruption_met_later_is_moved_aside_and_costs_no_figure(daemon, met_by):
    daemon.start().stop()
    add_runs(daemon, 200, DAY_S)
    spoil_readings(daemon)
    if met_by == "history":
        assert len(daemon.start().call("history", {"key": MUL})) == 20
        assert daemon.call("history", {"key": MUL, "limit": 1000}) == []
    else:
        daemon.start("--keep-days", "10")
    eventually(lambda: "began a new one" in daemon.log())
    assert daemon.call("history") == []
    eventually(lambda: stored_value(daemon, MUL) == 3)
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
    [aside] = daemon.state_dir.glob("probed.db.corrupt-*[0-9]")
    with closing(sqlite3.connect(aside)) as db:
        assert db.execute("SELECT count(*) FROM run_history").fetchall() == [(201,)]


NEWER = "PRAGMA application_id = 0x50524244; PRAGMA user_version = 99;"
LOGGED = "PRAGMA journal_mode = WAL;"
MIDWAY = "PRAGMA cache_size = 1; BEGIN; INSERT INTO theirs VALUES (zeroblob(500000));"


@pytest.mark.parametrize(
    "script, cut_off, reason",
    [
        (NEWER, False, "format 99"),
        (LOGGED + NEWER, False, "format 99"),
        (LOGGED + NEWER, True, "format 99"),
        ("", False, "another program"),
        ("PRAGMA application_id = 1; PRAGMA user_version = 1;", False, "another program"),
        (LOGGED, False, "another program"),
        (LOGGED + "INSERT INTO theirs VALUES (1);", True, "another program"),
        (MIDWAY, True, "another program"),
    ],
)
def test_a_database_that_is_not_ours_is_refused_untouched(daemon, script, cut_off, reason):
    made, state = daemon.directory / "made", daemon.directory / "odd ?#%41 name"
    made.mkdir()
    with closing(sqlite3.connect(made / "probed.db")) as db:
        db.executescript("CREATE TABLE theirs (x);" + script)
        if cut_off:
            shutil.copytree(made, state)
    if not cut_off:
        made.rename(state)
    before = files_in(state)
    assert (len(before) > 1) == cut_off
    result = run(*daemon.command("--state-dir", state), env=daemon.env)
    assert result.returncode == 1 and reason in result.stderr
    assert files_in(state) == before


def test_a_keys_history_passes_over_runs_that_lack_it(daemon):
    daemon.start()
    for figures in {CLOCK: 2500}, {CLOCK: 2}, {MUL: 3}, {CLOCK: 2500}:
        daemon.script(cpu={"done": figures})
        daemon.call("measure")
    for limit, expected in (1, [3]), (2, [3, 1]), (20, [3, 1]):
        history = daemon.call("history", {"key": CLOCK, "limit": limit})
        assert [run["id"] for run in history] == expected


@pytest.mark.parametrize(
    "options, kept", [([], 401), (["--keep-days", "30"], 31), (["--keep-days", "0"], 601)]
)
def test_history_is_kept_for_so_many_days(daemon, options, kept):
    daemon.start().stop()
    add_runs(daemon, 600, DAY_S - 60)
    daemon.start(*options)
    eventually(lambda: len(stored_runs(daemon)) <= kept)
    assert daemon.call("measure")["stored"]
    daemon.stop()
    assert stored_runs(daemon)[-kept:] == list(range(603 - kept, 603))
    assert len(daemon.start(*options).call("history", {"key": MUL, "limit": 1000})) == kept + 1


def test_history_is_bounded_by_size_and_the_file_shrinks(daemon):
    daemon.start().stop()
    add_runs(daemon, 2000, 1)
    assert daemon.database.stat().st_size > 1 << 19
    daemon.start("--keep-mib", "0.25")
    eventually(lambda: daemon.sql("PRAGMA page_count")[0][0] * 4096 <= 1 << 18)
    daemon.stop()
    assert daemon.database.stat().st_size <= 1 << 18
    assert len(stored_runs(daemon)) > 100 and stored_runs(daemon)[-1] == 2001


@pytest.mark.parametrize("jump_days", [-20000, 20000])
def test_a_wrong_clock_neither_wipes_the_history_nor_stops_the_pruning(daemon, jump_days):
    daemon.start().stop()
    add_runs(daemon, 100, DAY_S - 60)
    daemon.sql(f"UPDATE runs SET started_at = started_at - {jump_days * DAY_S}")
    daemon.start("--keep-days", "0").call("measure")
    daemon.stop()
    oldest = 71 if jump_days < 0 else 78
    daemon.start("--keep-days", "30")
    eventually(lambda: stored_runs(daemon)[0] >= oldest)
    daemon.stop()
    assert stored_runs(daemon) == list(range(oldest, 103))


def test_old_machines_and_keys_go_but_never_the_figures_or_the_latest_run(daemon):
    daemon.script(cpu={"done": {**FIGURES, "cpu.clock.max": 3}})
    daemon.start().stop()
    daemon.put(MICROCODE, "0xfeed")
    daemon.script(cpu={"done": FIGURES})
    daemon.start("--keep-mib", "0.001")
    daemon.script(cpu={"done": {CLOCK: 2}})
    daemon.call("measure")
    eventually(lambda: stored_runs(daemon) == [3])
    assert daemon.sql("SELECT key FROM keys") == [(CLOCK,)]
    assert daemon.sql("SELECT count(*) FROM machines") == [(1,)]
    assert daemon.sql("SELECT count(DISTINCT machine_id) FROM figures") == [(1,)]
    assert daemon.sql("SELECT DISTINCT run_id FROM run_values") == [(3,)]
    assert stored_value(daemon, MUL) == 3
