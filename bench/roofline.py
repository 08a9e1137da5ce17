"""The roofline against timed loops: roofline.c, after each of five fresh profiles."""

import os
import statistics
import subprocess

from common import BUILD, fresh_daemon, verdict

ROUNDS = 5


def main() -> None:
    errors = []
    for _ in range(ROUNDS):
        with fresh_daemon("--probes", "cpu,memory", "--min-interval", "1000") as daemon:
            daemon.wait()
            environment = {**os.environ, "PROBED_RUN_DIR": str(daemon.directory)}
            report = subprocess.check_output(BUILD / "bench/roofline", env=environment, text=True)
        errors.append(float(report.split()[-1]))
    print(report + "all rounds:", " ".join(f"{error:.0%}" for error in errors))
    error = statistics.median(errors)
    verdict("median error", f"{error:.0%}", "under 20%", error < 0.2)


if __name__ == "__main__":
    main()
