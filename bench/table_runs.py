"""How often the table's fingerprint changes when one daemon measures it again and again."""

import argparse
import subprocess
import time

from common import PROBECTL, Daemon, fresh_daemon, verdict

POLL_S = 0.02


def follow(daemon: Daemon, fingerprints: list[str]) -> None:
    """Adds each new fingerprint that is served, until the table is settled."""
    while True:
        table = daemon.call("status")["instructions"]
        if table["failure"]:
            raise SystemExit(table["failure"])
        if table["fingerprint"] not in fingerprints[-1:]:
            fingerprints.append(table["fingerprint"])
        if table["settled"] and not table["measuring"]:
            return
        time.sleep(POLL_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="after the first table has settled")
    runs = parser.parse_args().runs
    with fresh_daemon("--probes", "cpu,instructions") as daemon:
        fingerprints: list[str] = []
        follow(daemon, fingerprints)
        del fingerprints[:-1]
        print(f"first table: {daemon.age():.0f} s, {fingerprints[0]}", flush=True)
        for run in range(runs):
            started, before = daemon.age(), len(fingerprints)
            command = [PROBECTL, "measure", "instructions", "--run-dir", str(daemon.directory)]
            asker = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            while asker.poll() is None and daemon.call("status")["instructions"]["settled"]:
                time.sleep(POLL_S)
            follow(daemon, fingerprints)
            if asker.wait() != 0:
                raise SystemExit("probectl measure failed")
            news = " ".join(fingerprints[before:]) or "no change"
            print(f"run {run + 1}: {daemon.age() - started:.0f} s, {news}", flush=True)
    changes = len(fingerprints) - 1
    verdict(f"changes of fingerprint in {runs} runs", str(changes), "1 in 5", 5 * changes <= runs)


if __name__ == "__main__":
    main()
