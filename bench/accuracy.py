"""Instruction costs against the published ones, over ten starts of up to a minute each."""

import statistics
import time

from common import Profile, fresh_daemon, published_costs, verdict

STARTS = 10
SETTLING_S = 60


def start() -> tuple[Profile, float]:
    with fresh_daemon("--probes", "cpu,memory") as daemon:
        while not daemon.call("status")["settled"] and daemon.age() < SETTLING_S:
            time.sleep(0.2)
        profile: Profile = daemon.call("profile")
        return profile, daemon.age()


def clean_share(profile: Profile) -> float:
    values = profile["values"]
    return statistics.mean(not values[k]["noisy"] for k in values if k.endswith(".rthroughput"))


def main() -> None:
    profiles, ages = zip(*(start() for _ in range(STARTS)))
    worst = {"latency": (0.0, ""), "rthroughput": (0.0, "")}
    covered, bounds = [], []
    for profile in profiles:
        for key, text in published_costs(profile).items():
            record, published = profile["values"][key], float(text)
            distance = abs(record["value"] - published)
            rounding = 0.5 * 10 ** -len(text.partition(".")[2])
            covered.append(distance <= record["error"] + rounding)
            bounds.append(record["error"] / record["value"])
            kind = key.rpartition(".")[2]
            if kind == "latency" or not record["noisy"]:
                worst[kind] = max(worst[kind], (distance / published, key))

    for kind, target in (("latency", 0.02), ("rthroughput", 0.05)):
        deviation, key = worst[kind]
        verdict(f"worst {kind}", f"{deviation:.1%} {key}", f"{target:.0%}", deviation <= target)
    clean = statistics.median(map(clean_share, profiles))
    verdict("throughputs clean in a minute, median start", f"{clean:.0%}", "90%", clean >= 0.9)
    share, bound = statistics.mean(covered), statistics.median(bounds)
    verdict("published figure inside the bound", f"{share:.1%}", "95%", share >= 0.95)
    verdict("median bound", f"{bound:.1%}", "under 3%", bound < 0.03)
    print("seconds to settle:", " ".join(f"{age:.0f}" for age in ages))


if __name__ == "__main__":
    main()
