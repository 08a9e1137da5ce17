import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import CLOCK, FIGURES, MUL, RpcError, eventually, need, output, run

MICROCODE = "sys/devices/system/cpu/cpu0/microcode/version"


def test_the_current_costs_are_one_query(daemon):
    served = daemon.start().call("profile")["values"]
    stored = daemon.sql("SELECT key, value, unit FROM current_costs ORDER BY key")
    assert stored == [(key, record["value"], record["unit"]) for key, record in served.items()]


def test_another_user_can_read_them_with_the_daemon_up_or_down(daemon, as_nobody):
    need("sqlite3")
    query = ["sqlite3", daemon.database, f"SELECT value FROM current_costs WHERE key = '{MUL}'"]
    daemon.start()
    assert output(*query, **as_nobody) == "3.0\n"
    daemon.stop()
    assert output(*query, **as_nobody) == "3.0\n"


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


@pytest.mark.parametrize(
    "change, reason",
    [("user_version = 99", "format 99"), ("application_id = 1", "another program")],
)
def test_a_database_that_is_not_ours_is_refused_untouched(daemon, change, reason):
    daemon.start().stop()
    daemon.sql("PRAGMA " + change)
    before = daemon.database.read_bytes()
    result = run(*daemon.command(), env=daemon.env)
    assert result.returncode == 1 and reason in result.stderr
    assert daemon.database.read_bytes() == before
