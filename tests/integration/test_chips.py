"""Today's learner must do as well on every chip that has been recorded."""

import platform

import chips
import pytest
from harness import ROOT

# A change that only reorders the fit's random draws moves the mean error by up to this much.
FIT_NOISE = 0.003


@pytest.mark.plain_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only for x86-64: it decodes such code")
@pytest.mark.parametrize(
    "chip", sorted((ROOT / "tests/fixtures/chips").iterdir()), ids=lambda chip: chip.name
)
def test_the_error_on_a_recorded_chip_has_not_risen(chip, tmp_path):
    score = chips.replay(chip, tmp_path)
    recorded = float((chip / "error.txt").read_text())
    assert score.loops >= 1000
    assert score.covered_share >= 0.8
    assert score.mean_error <= recorded + FIT_NOISE
    assert score.mean_error >= recorded - FIT_NOISE, "it has fallen, so lower error.txt"
