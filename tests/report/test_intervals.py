"""The intervals of `compare` and the report, on invented rows with seeded noise."""

import json
import math
import random
import re
from statistics import median

import pytest

from synthetic import in_turns, repeated, row

CASES = 300
ON_CLIENT = {"computes_on_client": True}


def noisy(noise, time_us, deviation, count=12):
    return [time_us * math.exp(noise.gauss(0, deviation)) for _ in range(count)]


def side_by_side(noise, **fields):
    """Two equal sources, whose turns share the machine's moods."""
    shared = noisy(noise, 1000, 0.2)
    return [in_turns(name, [time * noise.gauss(1, 0.02) for time in shared], **fields)
            for name in ("ntls", "stc")]


def held(figures):
    assert len(figures) == CASES
    return sum(each["ratio_low"] <= 1 <= each["ratio_high"] for each in figures) / CASES


@pytest.fixture
def figures(run):
    def of(base, new, metric="items_per_second"):
        return json.loads(run("compare", base, new, f"--metrics={metric}", "--format=json").out)[
            "figures"]
    return of


@pytest.fixture
def changes(figures, save):
    return lambda base, new: figures(save(base, "base.json"), save(new, "new.json"))


@pytest.mark.parametrize("new_count", [1, 5])
def test_repetitions_of_two_runs_cover_the_truth(changes, new_count):
    noise = random.Random(1)
    sides = [[each for case in range(CASES)
              for each in repeated(noisy(noise, 100, 0.08, count), payload_bytes=case)]
             for count in (5, new_count)]
    found = changes(*sides)
    assert held(found) >= 0.93
    assert median(math.log(each["ratio_high"] / each["ratio"]) for each in found) < (
        0.3 if new_count == 1 else 0.2)


def test_between_runs_the_interval_allows_for_drift_that_no_case_shows(changes):
    noise = random.Random(2)
    base, new = ([in_turns("hsm", noisy(noise, noise.gauss(1000, 100), 0.08), run, ON_CLIENT,
                           payload_bytes=case) for case in range(CASES)] for run in (1, 2))
    assert 0.93 <= held(changes(base, new)) < 1


@pytest.mark.parametrize("metric", ["items_per_second", "real_time", "latency_p90_us"])
def test_turns_of_one_file_cover_the_truth(figures, save, metric):
    noise = random.Random(3)
    path = save([each for case in range(CASES) for each in side_by_side(noise, payload_bytes=case)])
    found = figures(f"{path}:ntls", f"{path}:stc", metric)
    assert all(each["paired"] for each in found)
    assert held(found) >= 0.93


def test_turns_show_a_slowdown_that_the_same_figures_of_two_runs_cannot(run, save):
    shared = [0.8, 1.2, 1.1, 0.9, 1.3, 0.7] * 2
    ntls, stc = (in_turns(name, [time_us * mood for mood in shared], service_mean_us=time_us)
                 for name, time_us in (("ntls", 1000), ("stc", 1120)))
    path = save([ntls, stc])
    flags = ["--metrics=items_per_second"]
    done = run("compare", f"{path}:ntls", f"{path}:stc", *flags)
    assert done.status == 3 and "drift" not in done.out
    assert "adds 0.12 ms ± 0.02" in done.out

    done = run("compare", save([ntls], "a.json"), save([stc | {"turn_set": 2}], "b.json"), *flags)
    assert done.status == 2 and "1 inconclusive" in done.out and "allow for drift" in done.out


@pytest.mark.parametrize("parted", [1, 2])
def test_repetitions_that_a_resume_parted_are_not_pairs(figures, save, parted):
    ntls, stc = (repeated([100, 101, 102], source=name) for name in ("ntls", "stc"))
    for each in stc[-parted:]:
        each["resumes"] = 1
    path = save(ntls + stc)
    assert figures(f"{path}:ntls", f"{path}:stc")[0]["paired"] == (parted == 1)


@pytest.mark.parametrize("others, verdict", [(0, "regression"), (199, "inconclusive")])
def test_a_change_that_would_count_alone_does_not_among_hundreds(changes, others, verdict):
    def scattered(rate, **fields):
        return repeated([rate * share for share in (0.97, 1, 1.03) * 2], **fields)

    rest = [each for case in range(others) for each in scattered(100, payload_bytes=case)]
    sides = (scattered(rate, key_bits=128) + rest for rate in (1000, 850))
    assert changes(*sides)[0]["verdict"] == verdict


def test_one_stall_does_not_hide_a_slower_percentile_among_hundreds(run, save):
    noise = random.Random(5)
    rows = [in_turns(name, noisy(noise, time_us, 0.1, 40))
            for name, time_us in (("ntls", 100), ("stc", 3500))]
    rows[0]["latency_histogram"].append([50_000, 50_500, 1])
    path = save(rows + [each for case in range(200)
                        for each in side_by_side(noise, payload_bytes=case, key_bits=128)])
    done = run("compare", f"{path}:ntls", f"{path}:stc", "--metrics=latency_p90_us")
    assert done.status == 3 and " 1 regressed" in done.out
    assert re.search(r" \+3\d00% +\+\d\d00% to \+\d\d00% ", done.out)


def test_a_source_against_itself_passes_however_many_cases_there_are(run, save):
    noise = random.Random(5)
    path = save([in_turns(name, noisy(noise, 1000, 0.3), payload_bytes=case)
                 for case in range(CASES) for name in ("a", "b")])
    done = run("compare", f"{path}:a", f"{path}:b", "--threshold=0")
    assert done.status == 0 and f"Among {2 * CASES} intervals" in done.out


def test_the_report_words_each_case_or_says_why_it_has_no_interval(content):
    shared = noisy(random.Random(6), 1, 0.2)
    found = content([
        in_turns("openssl", [0.25 * time for time in shared], extra={"service_mean_us": 0.25}),
        in_turns("hsm", [10 * time for time in shared], extra={"service_mean_us": 10}),
        in_turns("openssl", [1e6], concurrency=1000), in_turns("hsm", [3e6], concurrency=1000)])
    quick, slow = (each["Throughput"] for each in found.rows("Case by case"))
    assert quick.text == "37 to 43 times slower"
    assert slow.text == "about 3.0 times slower" and "too few turns" in slow.note


def test_rows_that_took_no_turns_are_not_given_an_interval(content):
    found = content([row("openssl", 4000), row(rate=1000)])
    cell = found.rows("Summary")[1]["Peak against baseline"]
    assert cell.text == "about 4.0 times slower" and "measured apart" in cell.note
    assert not found.sections.get("Case by case")
