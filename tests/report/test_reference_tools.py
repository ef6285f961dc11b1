"""What k6 and Locust really wrote; tests/data/load_tools/README.md says how."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from p11bench_report.inputs import InputError
from p11bench_report.results.limits import parse_limit
from p11bench_report.references.load_tests import load_test_capacity
from p11bench_report.references.reader import read_reference
from synthetic import row, users_row

DATA = Path(__file__).parent.parent / "data" / "load_tools"
LOCUST = (DATA / "locust-some-fail_stats.csv").read_text()


def load_test(path):
    (test,) = read_reference(DATA / path).load_tests
    return test


def judged(path, slo):
    return load_test_capacity(load_test(path), parse_limit(slo))


def changed_summary(folder, change):
    document = json.loads((DATA / "k6-some-fail.json").read_text())
    change(document["metrics"])
    (folder / "changed.json").write_text(json.dumps(document))
    return folder / "changed.json"


@pytest.mark.parametrize("name, label, users, successes, failures, median_us", [
    ("k6-some-fail.json", "k6 (k6-some-fail)", 4, 97.144, 5.269, 40_396.027),
    ("k6-handle-summary.json", "k6 (k6-handle-summary)", 4, 95.942, 4.962, 40_449.187),
    ("k6-all-fail.json", "k6 (k6-all-fail)", 4, 0, 184.379, None),
    ("locust-some-fail_stats.csv", "Locust (locust-some-fail)", None, 92.658, 5, 40_000),
    ("locust-all-fail_stats.csv", "Locust (locust-all-fail)", None, 0, 148.238, None),
])
def test_throughput_is_of_successes(name, label, users, successes, failures, median_us):
    test = load_test(name)
    (point,) = test.points
    assert (test.source.label, point.users, point.latency_us(Fraction(50))) == (label, users,
                                                                                median_us)
    assert (point.throughput, point.errors) == pytest.approx((successes, failures), abs=0.001)


@pytest.mark.parametrize("name, slo", [
    ("k6-some-fail.json", "p90:250ms"), ("k6-some-fail.json", "p90:61ms"),
    ("k6-handle-summary.json", "p90:70ms"), ("k6-sweep/4-users.json", "p99:65ms"),
    ("k6-sweep/4-users.json", "p80:48ms"), ("locust-some-fail_stats.csv", "p90:56ms"),
    ("locust-sweep/16-users_stats.csv", "p90:175ms"),
])
def test_met(name, slo):
    assert judged(name, slo).throughput == load_test(name).points[0].throughput


@pytest.mark.parametrize("name, slo, limited_by, note", [
    ("k6-all-fail.json", "p90:250ms", "errors", "every request failed"),
    ("locust-all-fail_stats.csv", "p90:250ms", "errors", "every request failed"),
    ("k6-some-fail.json", "p99:250ms", "errors", "5.1% of requests failed"),
    ("k6-some-fail.json", "p94:50ms", "errors",
     "5.1% of requests failed, and others were too slow"),
    ("k6-some-fail.json", "p90:42ms", "latency", ""),
    ("k6-dropped.json", "p90:250ms", "errors", "51% of requests were never sent"),
    ("k6-sweep/4-users.json", "p99:60ms", "latency", ""),
    ("locust-sweep/16-users_stats.csv", "p90:164ms", "latency", ""),
])
def test_not_met(name, slo, limited_by, note):
    found = judged(name, slo)
    assert (found.judged, found.throughput, found.limited_by, found.note) == (True, None,
                                                                              limited_by, note)


@pytest.mark.parametrize("name, slo, words", [
    ("k6-sweep/4-users.json", "p99:62ms", "p50, p90 and p95, which cannot settle p99; name it in "
                                          "k6's --summary-trend-stats"),
    ("k6-sweep/4-users.json", "p99.9:1s", "293 requests cannot give a p99.9"),
    ("k6-failed-checks.json", "p90:250ms", "checks failed on requests that count as successes"),
    ("locust-some-fail_stats.csv", "p90:50ms", "5.1% of requests failed, and the file cannot"),
    ("locust-sweep/16-users_stats.csv", "p90:170ms", "Locust rounds its percentiles"),
])
def test_not_judged(name, slo, words):
    found = judged(name, slo)
    assert (found.judged, found.throughput) == (False, None)
    assert words in found.note


def test_a_folder_is_one_test_at_several_loads():
    test = load_test("k6-sweep")
    assert (test.source.label, [each.users for each in test.points]) == ("k6 (k6-sweep)",
                                                                         [1, 4, 16])
    found = judged("k6-sweep", "p90:100ms")
    assert (round(found.throughput, 2), found.max_level, found.limited_by) == (96.97, 4, "latency")
    found = judged("locust-sweep", "p90:100ms")
    assert (round(found.throughput, 2), found.max_level, found.limited_by) == (95.19, None,
                                                                               "latency")


def test_the_machine_readable_summary(tmp_path):
    """Invented figures, in the form that k6's source gives for --new-machine-readable-summary."""
    metrics = {"http_reqs": {"count": 1000}, "vus": {"min": 2, "max": 8, "value": 8},
               "http_req_failed": {"matches": 20, "total": 1000, "rate": 0.02},
               "http_req_duration": {"avg": 9, "med": 8, "p(90)": 12, "p95": 14}}
    (tmp_path / "k6.json").write_text(json.dumps({
        "version": "1.0.0", "config": {"duration": 10},
        "results": {"metrics": [{"name": name, "values": metrics[name]} for name in metrics],
                    "checks": {"results": [{"name": "ok", "passes": 970, "fails": 30}]}}}))
    test = load_test(tmp_path / "k6.json")
    (point,) = test.points
    assert (test.source.label, test.percents) == ("k6", [50, 90, 95])
    assert (point.fewest_users, point.users, point.throughput, point.errors, point.suspect) == (
        2, 8, 98, 2, 1)


def test_a_dropped_iteration_is_as_many_requests_as_the_others(tmp_path):
    path = changed_summary(tmp_path, lambda metrics: metrics.update(
        iterations={"count": 100}, dropped_iterations={"count": 10}))
    (point,) = load_test(path).points
    assert point.dropped == pytest.approx(10.2413, abs=1e-4)


@pytest.mark.parametrize("text, encoding", [
    (LOCUST, "utf-8-sig"), (LOCUST.replace(",", "\t"), "utf-16"),
    (LOCUST.replace(",", ";").replace(".", ","), "cp1252"),
    (LOCUST.replace("99.9%", "99.90%").replace("50%", "0.5").replace("100%", "1"), "utf-8"),
])
def test_locust_after_a_spreadsheet(tmp_path, text, encoding):
    (tmp_path / "saved.csv").write_bytes(text.encode(encoding))
    original = load_test("locust-some-fail_stats.csv")
    assert load_test(tmp_path / "saved.csv").points == original.points


@pytest.mark.parametrize("name, message", [
    ("k6-stream.json", "stream of single samples .*--summary-export"),
    ("k6-stream.csv", "stream of single samples .*--summary-export"),
    ("locust-some-fail_stats_history.csv", "is Locust's _stats_history.csv.*give the _stats.csv"),
    ("locust-some-fail_failures.csv", "is Locust's _failures.csv"),
    ("locust-idle_stats.csv", "line 2: the test made no requests"),
    ("../published", "is a folder with no summary"),
])
def test_the_wrong_file_is_named_with_the_remedy(name, message):
    with pytest.raises(InputError, match=message):
        load_test(name)


@pytest.mark.parametrize("change, message", [
    (lambda metrics: metrics.pop("http_reqs"), "has no metric http_reqs"),
    (lambda metrics: metrics.pop("http_req_failed"), "its failures are unknown"),
    (lambda metrics: metrics["http_reqs"].update(rate=0), "'rate' should be above zero"),
    (lambda metrics: metrics["http_reqs"].update(count=3), "counts more requests"),
    (lambda metrics: metrics["http_req_duration"].update(med="9ms"),
     "http_req_duration: 'med' should be a finite number"),
    (lambda metrics: metrics.update(vus=4), "metrics: vus should be a JSON object"),
])
def test_a_damaged_summary(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load_test(changed_summary(tmp_path, change))


@pytest.mark.parametrize("text, message", [
    ('{"metrics": {\n', "truncated or damaged JSON.*line 2"), ('[{"a": 1}]', "not k6's summary"),
    (LOCUST.replace("Aggregated", "other"), "no row named Aggregated"),
    (LOCUST.replace(",293,15,", ",14,15,"), "line 3: Failure Count is above"),
])
def test_other_bad_files(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=message):
        load_test(tmp_path / "file")


def test_our_own_results_are_no_reference(run, save, tmp_path):
    done = run("report", "--reference", save([row()]), "--out", tmp_path / "out")
    assert done.status == 2
    assert "is a p11bench results file; give it without --reference" in done.err


def test_the_section_has_a_row_for_each_load(content):
    report = content([users_row("hsm", 2000, 8)], slo="p90:100ms", references=[
        DATA / name for name in ("k6-sweep", "k6-all-fail.json", "k6-dropped.json")])
    columns = ("Users", "Failed", "Never sent", "p90", "p90 ≤ 100 ms")
    assert [[each[column].text for column in columns]
            for each in report.rows("Load tests made elsewhere")] == [
        ["1", "none", "", "22.5 ms", "met"], ["4", "none", "", "47.1 ms", "met"],
        ["16", "none", "", "175 ms", "not met"], ["4", "100%", "", "–", "not met"],
        ["3 to 4", "none", "51%", "40.0 ms", "not met"]]
    assert [line.label for line in report.charts("p90 latency against throughput")[0].lines] == [
        "hsm", "k6 (k6-sweep)", "k6 (k6-dropped), with failures"]
