"""Comparisons in words. The console's are held to the same cases."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from p11bench_report import words
from p11bench_report.intervals import Estimate, around

CASES = json.loads((Path(__file__).parents[1] / "data" / "boundary_cases.json").read_text())


def estimate(figures):
    return Estimate(figures[0], tuple(figures[1:]) or None)


@pytest.mark.parametrize("case", CASES["speeds"], ids=lambda case: case["words"])
def test_speed(case):
    assert words.speed(estimate(case["ratio"])) == case["words"]


@pytest.mark.parametrize("case", CASES["added_times"], ids=lambda case: case["words"])
def test_added_time(case):
    assert words.added_time(estimate(case["us"])) == case["words"].replace("us", "µs")


def test_a_margin_is_rounded_up_and_shown_even_for_no_difference():
    assert words.added_time(estimate([123, 104, 142]), with_margin=True) == "adds 0.12 ms ± 0.02"
    assert words.added_time(estimate([-0.2, -6, 5.6]), with_margin=True) == "adds 0 µs ± 6"


@settings(derandomize=True, max_examples=500)
@given(strategies.floats(-9, 9), strategies.floats(0.001, 2))
def test_the_words_never_claim_more_than_the_interval(log_ratio, half_width):
    ratio = 2 ** log_ratio
    low, high = around(ratio, half_width)
    text = words.speed(Estimate(ratio, (low, high)))
    assert ("no difference" in text) == (low <= 1 <= high)
    factors = [1 + float(number) / 100 if "%" in text else float(number)
               for number in re.findall(r"[\d.]+", text)]
    if "no difference" in text:
        assert factors[0] * 1.000001 >= max(high, 1 / low)
        return
    assert ("slower" in text) == (ratio < 1)
    least, most = (1 / high, 1 / low) if ratio < 1 else (low, high)
    assert 1 <= (1 if "up to" in text else factors[0]) <= least * 1.000001
    assert most <= factors[-1] * 1.000001
