"""Whether a settled fingerprint holds over 20 re-measurements, every second one under load."""

import time

from common import Daemon, busy_cores, fresh_daemon, verdict

RUNS = 20


def stable_values(daemon: Daemon) -> dict[str, float]:
    records = daemon.call("profile")["values"]
    return {key: record["value"] for key, record in records.items() if record["stable"]}


def main() -> None:
    with fresh_daemon("--probes", "cpu,memory") as daemon:
        while not daemon.call("status")["settled"]:
            time.sleep(0.2)
        print(f"settled after {daemon.age():.0f} s")
        fingerprints = {daemon.call("status")["fingerprint"]}
        before = stable_values(daemon)
        for run in range(RUNS):
            with busy_cores(run % 2 == 1):
                daemon.call("measure")
            fingerprints.add(daemon.call("status")["fingerprint"])
            after = stable_values(daemon)
            for key in after:
                if before.get(key) != after[key]:
                    print(f"run {run + 1}: {key} went from {before.get(key)} to {after[key]}")
            before = after
    verdict("distinct fingerprints", str(len(fingerprints)), "1", len(fingerprints) == 1)


if __name__ == "__main__":
    main()
