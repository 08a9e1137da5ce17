"""Twenty cold starts: how soon they settle, whether they agree, and how true their costs are."""

import json
import statistics
import subprocess
import time
from collections import Counter

from common import PROBECTL, Profile, once, published_costs, verdict

STARTS = 20
TOLERANCES = {"latency": 0.02, "rthroughput": 0.05}


def start() -> tuple[Profile, float]:
    started = time.monotonic()
    return once("cpu,memory"), time.monotonic() - started


def passes_verify(profile: Profile) -> bool:
    result = subprocess.run(
        [PROBECTL, "verify", "-"], input=json.dumps(profile), text=True, capture_output=True
    )
    return result.returncode == 0


def judge_settling(profiles: tuple[Profile, ...], seconds: tuple[float, ...]) -> None:
    settled = sum(p["settled"] and s <= 30 for p, s in zip(profiles, seconds))
    verdict("settled within 30 s", f"{settled}", f"{STARTS}", settled == STARTS)
    median = statistics.median(seconds)
    verdict("median start", f"{median:.1f} s", "under 6 s", median < 6)
    print("seconds:", " ".join(f"{each:.1f}" for each in sorted(seconds)))
    [(_, agreeing)] = Counter(profile["fingerprint"] for profile in profiles).most_common(1)
    verdict("with one fingerprint", f"{agreeing}", "18", agreeing >= 18)
    for key, record in profiles[0]["values"].items():
        values = Counter(p["values"].get(key, {}).get("value") for p in profiles)
        if record["stable"] and record["origin"] == "measured" and len(values) > 1:
            print(f"{key} differs: {dict(values)}")
    passed = sum(map(passes_verify, profiles))
    verdict("pass verify", f"{passed}", f"{STARTS}", passed == STARTS)


def judge_costs(profiles: tuple[Profile, ...]) -> None:
    near, covered, bounds = [], [], []
    misses: Counter[str] = Counter()
    for profile in profiles:
        for key, text in published_costs(profile).items():
            record, published = profile["values"].get(key), float(text)
            if not record or record["noisy"]:
                continue
            distance = abs(record["value"] - published)
            rounding = 0.5 * 10 ** -len(text.partition(".")[2])
            near.append(distance <= TOLERANCES[key.rpartition(".")[2]] * published)
            covered.append(distance <= record["error"] + rounding)
            bounds.append(record["error"] / record["value"])
            if not (near[-1] and covered[-1]):
                misses[f"{key} is {record['value']:g}, published as {text}"] += 1
    share = statistics.mean(near)
    verdict(f"near the published, of {len(near)} figures", f"{share:.1%}", "98%", share >= 0.98)
    share = statistics.mean(covered)
    verdict("published figure inside the bound", f"{share:.1%}", "97%", share >= 0.97)
    print(f"median bound: {statistics.median(bounds):.1%}")
    for miss, count in misses.most_common():
        print(f"in {count} starts, {miss}")


def main() -> None:
    profiles, seconds = zip(*(start() for _ in range(STARTS)))
    judge_settling(profiles, seconds)
    judge_costs(profiles)


if __name__ == "__main__":
    main()
