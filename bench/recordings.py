#!/usr/bin/env python3
"""Today's model on each recorded chip, beside llvm-mca 22. It runs on any x86-64 machine."""

import statistics
import sys
import tempfile
from pathlib import Path

import mca
from common import HERE

sys.path.insert(0, str(HERE.parent / "tests/integration"))

import chips  # noqa: E402

LLVM_NAMES = {"icelake": "icelake-server", "zen3": "znver3", "zen5": "znver5"}

if __name__ == "__main__":
    for chip in sorted((HERE.parent / "tests/fixtures/chips").iterdir()):
        with tempfile.TemporaryDirectory() as folder:
            score = chips.replay(chip, Path(folder))
            truths = chips.read_loops(chip, Path(folder))
        theirs = mca.predict([bytes.fromhex(code) for code in truths], LLVM_NAMES[chip.name])
        errors = [abs(each / truth - 1) for each, truth in zip(theirs, truths.values()) if each]
        print(
            f"{chip.name}: {score.loops} loops, mean error {score.mean_error:.1%}, against "
            f"{statistics.mean(errors):.1%}; {score.covered_share:.0%} inside the stated error"
        )
