"""The intervals of `compare` and the report, on invented rows with seeded noise."""

import json
import math
import random
import re
from statistics import median

import pytest

from p11bench_report.changes import Change, Drift, change_of
from p11bench_report.gate import Finding, judge
from p11bench_report.intervals import normal
from p11bench_report.model import THROUGHPUT
from p11bench_report.ratios import peak_of
from p11bench_report.results_file import read_results
from synthetic import in_turns, repeated, results, row

CASES = 300
ON_CLIENT = {"computes_on_client": True}


def noisy(noise, time_us, deviation, count=12):
    return [time_us * math.exp(noise.gauss(0, deviation)) for _ in range(count)]


def side_by_side(noise, **fields):
    """Two equal sources, whose turns share the machine's moods."""
    shared = noisy(noise, 1000, 0.2)
    return [in_turns(name, [time * noise.gauss(1, 0.02) for time in shared], **fields)
            for name in ("ntls", "stc")]


def held(changes):
    return sum(low <= 1 <= high for _, (low, high) in (each.at(0.95) for each in changes)) / CASES


@pytest.fixture
def changes(save):
    def of(base_rows, new_rows, figure=THROUGHPUT):
        base, new = (read_results(save(rows, f"{index}.json"))
                     for index, rows in enumerate((base_rows, new_rows)))
        drift = Drift(base, new)
        return [change_of(*points, figure, drift) for points in zip(base.points, new.points)]
    return of


@pytest.mark.parametrize("new_count", [1, 5])
def test_repetitions_of_two_runs_cover_the_truth(changes, new_count):
    noise = random.Random(1)
    sides = [[each for case in range(CASES)
              for each in repeated(noisy(noise, 100, 0.08, count), payload_bytes=case)]
             for count in (5, new_count)]
    found = changes(*sides)
    assert held(found) >= 0.93
    assert median(each.log_half_width(0.95) for each in found) < (0.3 if new_count == 1 else 0.2)


def test_between_runs_the_interval_allows_for_drift_that_no_case_shows(changes):
    noise = random.Random(2)
    base, new = ([in_turns("hsm", noisy(noise, noise.gauss(1000, 100), 0.08), run, ON_CLIENT,
                           payload_bytes=case) for case in range(CASES)] for run in (1, 2))
    assert 0.93 <= held(changes(base, new)) < 1


@pytest.mark.parametrize("figure", [THROUGHPUT, "real_time", "latency_p90_us"])
def test_turns_of_one_file_cover_the_truth(save, figure):
    noise = random.Random(3)
    found = read_results(save([each for case in range(CASES)
                               for each in side_by_side(noise, payload_bytes=case)]))
    ntls, stc = ([point for point in found.points if point.case.series.source is source]
                 for source in found.sources)
    changes = [change_of(*points, figure, Drift(found)) for points in zip(ntls, stc)]
    assert all(change.is_paired for change in changes)
    assert held(changes) >= 0.93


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
    assert done.status == 0 and "1 inconclusive" in done.out and "allow for drift" in done.out


@pytest.mark.parametrize("parted", [1, 2])
def test_repetitions_that_a_resume_parted_are_not_pairs(save, parted):
    ntls, stc = (repeated([100, 101, 102], source=name) for name in ("ntls", "stc"))
    for each in stc[-parted:]:
        each["resumes"] = 1
    found = read_results(save(ntls + stc))
    assert change_of(*found.points, THROUGHPUT, Drift(found)).is_paired == (parted == 1)


@pytest.mark.parametrize("sources", [["ntls"], ["ntls", "stc"]])
def test_a_peak_run_counts_only_with_a_partner(tmp_path, sources):
    document = results([in_turns(name, [100] * 5) for name in ("ntls", "stc")])
    document["peak_runs"] = [in_turns(name, [200] * 5, 2, {"search": "peak"}) for name in sources]
    (tmp_path / "r.json").write_text(json.dumps(document))
    (sweeps,) = read_results(tmp_path / "r.json").sweeps_by_work().values()
    assert peak_of(sweeps[0]).throughput == (5000 if len(sources) == 2 else 10_000)


def test_a_change_that_would_count_alone_does_not_among_hundreds():
    change = Change(0.85, lambda confidence: 0.04 * normal(confidence))
    assert judge(change, THROUGHPUT, 0.05) is Finding.REGRESSION
    assert judge(change, THROUGHPUT, 0.05, figures=200) is Finding.INCONCLUSIVE


def test_one_stall_does_not_hide_a_slower_percentile_among_hundreds(run, save):
    noise = random.Random(5)
    rows = [in_turns(name, noisy(noise, time_us, 0.1, 40))
            for name, time_us in (("ntls", 100), ("stc", 3500))]
    rows[0]["latency_histogram"].append([50_000, 50_500, 1])
    path = save(rows)
    found = read_results(path)
    change = change_of(*found.points, "latency_p90_us", Drift(found))
    assert judge(change, "latency_p90_us", 0.05, figures=200) is Finding.REGRESSION
    done = run("compare", f"{path}:ntls", f"{path}:stc", "--metrics=latency_p90_us")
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
    assert quick.text == "38 to 42 times slower"
    assert slow.text == "about 3.0 times slower" and "too few turns" in slow.note


def test_rows_that_took_no_turns_are_not_given_an_interval(content):
    found = content([row("openssl", 4000), row(rate=1000)])
    cell = found.rows("Summary")[1]["Peak against baseline"]
    assert cell.text == "about 4.0 times slower" and "measured apart" in cell.note
    assert not found.sections.get("Case by case")
