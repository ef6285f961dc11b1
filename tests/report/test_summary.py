"""`summary`: results files judged again, with no new measuring."""

import json
from pathlib import Path

import pytest

from program import judged
from synthetic import capacity, every_kind, mishaps, repeated, results, row, users_row

EXAMPLE = Path(__file__).parents[2] / "reports" / "example" / "results.json"
FLEET = results([], capacities=[capacity(1000, extra={
    "items_per_second_high": 1020, "required_rate": 1500, "headroom": 0, "spares": 0})])


@pytest.fixture
def judge(save, tmp_path):
    def document_of(content, *flags):
        return json.loads(judged(tmp_path, save(content), *flags).read_text())
    return document_of


@pytest.mark.parametrize("flags, verdict, units", [
    ([], "not-met", 2), (["--required_rate=900"], "met", 1),
    (["--required_rate=3000"], "not-met", 3), (["--headroom=50%"], "not-met", 3),
    (["--spares=2"], "not-met", 4), (["--required_rate=1010"], "unknown", 2),
    (["--required_rate=3000", "--headroom=30%", "--spares=1"], "not-met", 6),
])
def test_what_if_the_traffic_were_other(judge, flags, verdict, units):
    (found,) = judge(FLEET, *flags)["capacity"]
    assert (found["required_rate_verdict"], found["units_needed"]) == (verdict, units)


def test_a_limit_and_a_rate_can_be_asked_of_a_run_that_had_neither(run, save, tmp_path):
    path = save([users_row("hsm", 20_000, users) for users in (1, 40, 80)])
    flags = "--slo=p90:300ms", "--required_rate=700", "--spares=1"
    answer = run("summary", path, *flags).out.splitlines()[0]
    assert answer.startswith("hsm alone falls short of the required 700 requests a second. You "
                             "need 5 units, counting 1 spare. That assumes a fixed pool")
    assert run("report", path, *flags, "--out", tmp_path / "out").err == answer + "\n"


@pytest.mark.parametrize("flag, message", [
    ("--required_rate=5", "needs a capacity"), ("--spares=1", "needs --required_rate"),
    ("--headroom=100%", "--headroom"), ("--required_rate=-1", "--required_rate"),
    ("--trend=false", "takes no value"),
    ("--baseline=luna", "the sources are 'hsm'"), ("--reference=x.csv", "unknown flag"),
])
def test_a_question_that_cannot_be_answered_is_refused(run, save, flag, message):
    done = run("summary", save([row()]), flag)
    assert (done.status, done.out) == (2, "") and message in done.err


def test_a_rate_that_a_search_fell_behind_is_not_met_at_any_limit(judge):
    def offered(rate, served, role, steadiness):
        return row(rate=served, latencies=[served * 5] * 1000, load="rate", offered_rate=rate,
                   arrivals="poisson", concurrency=1000, extra={
                       "search": role, "steadiness": steadiness, "checked_outputs": 9,
                       "unfinished": rate - served})

    searched = results(
        [offered(1200, 1200, "confirm", "steady"), offered(2400, 1774, "step", "falling-behind")],
        capacities=[capacity(1200, slo="p99:50ms", load="rate", arrivals="poisson", extra={
            "concurrency": 1000, "max_rate": 1200, "required_rate": 4500})])
    (found,) = judge(searched, "--slo=p99:100ms")["capacity"]
    assert (found["slo"], found["required_rate_verdict"]) == ("p99:100ms", "not-met")


@pytest.mark.parametrize("content", [every_kind(), mishaps(), json.loads(EXAMPLE.read_text())],
                         ids=["every kind", "mishaps", "example"])
def test_judging_twice_changes_nothing(judge, content):
    once = judge(content)
    assert once["answers"] and judge(once) == once


def test_nothing_that_a_file_holds_is_lost(judge):
    warned = {"warnings": [{"code": "of-a-later-release", "message": "Mind this."}], "own": [1]}
    document = results([row(extra=warned)], rack={"row": 4}) | {"added_by_a_script": {"a": 1}}
    document["context"]["sources"][0]["colour"] = "green"
    again = judge(document)
    assert again["added_by_a_script"] == {"a": 1} and again["context"]["rack"] == {"row": 4}
    assert again["context"]["sources"][0]["colour"] == "green"
    assert again["benchmarks"][0].items() >= warned.items()


def test_a_merged_file_reads_as_its_files_did(run, save, tmp_path):
    files = [save(repeated([rate] * 5), f"{day}.json")
             for day, rate in (("monday", 1000), ("tuesday", 500))]
    both = tmp_path / "both.json"
    text = run("summary", *files, f"--out={both}").out
    assert text.startswith(
        "One request at a time, hsm (tuesday) is 1.97 to 2.03 times slower than hsm (monday).")
    assert run("summary", both).out == text
    assert run("summary", both, "--baseline=hsm (tuesday)").out.startswith(
        "One request at a time, hsm (monday) is 1.97 to 2.03 times faster than hsm (tuesday).")
    assert run("compare", f"{both}:hsm (monday)", f"{both}:hsm (tuesday)").status == 3


def test_out_replaces_a_file_only_on_request_and_never_one_that_it_reads(run, save):
    path, other = save([row()]), save([row(rate=5)], "other.json")
    before = path.read_bytes(), other.read_bytes()
    assert "--overwrite" in run("summary", path, f"--out={other}").err
    assert "files to read" in run("summary", path, f"--out={path}", "--overwrite").err
    assert (path.read_bytes(), other.read_bytes()) == before


def test_compare_gives_the_intervals_that_the_file_has_and_no_others(run, tmp_path):
    stored = {each["name"]: each
              for each in json.loads(judged(tmp_path, EXAMPLE).read_text())["comparisons"]}
    sides = f"{EXAMPLE}:openssl", f"{EXAMPLE}:softhsm", "--metrics=items_per_second"
    figures = json.loads(run("compare", *sides, "--format=json").out)["figures"]
    assert len(figures) == len(stored) and 0 < sum("ratio_low" in each for each in figures) < 96
    for key in ("ratio", "ratio_low", "ratio_high"):
        assert [each.get(key) for each in figures] == [stored[each["name"]].get(key)
                                                       for each in figures]
    assert "not measured in turns" not in run("compare", *sides).out


def test_a_ratio_that_leaves_out_a_better_peak_says_so(run, save):
    path = save([row("a", 300), row("a", 2000, concurrency=8), row("b", 600)])
    assert "The comparison is of the throughput under one load" in run("summary", path).out


def test_a_merged_row_keeps_its_name_in_the_csv(run, save, read_csv, tmp_path):
    run("report", save([row()], "a.json"), save([row()], "b.json"), "--out", tmp_path / "out")
    name = "hsm/aes-gcm/encrypt/bits:256/bytes:64/burst:1"
    assert [(each["series"], each["name"]) for each in read_csv(tmp_path / "out" / "results.csv")
            ] == [("hsm (a)", name), ("hsm (b)", name)]


@pytest.mark.parametrize("latency_us, steadiness, verb, cause", [
    (5000, "falling-behind", "fell behind", "a growing backlog"),
    (500_000, "steady", "was too slow", "latency")])
def test_a_rate_that_fell_behind_is_not_called_slow(run, save, latency_us, steadiness, verb, cause):
    def offered(rate, latency_us, steadiness):
        return row(rate=min(rate, 190), latencies=[latency_us] * 1000, load="rate", concurrency=50,
                   offered_rate=rate, extra={"steadiness": steadiness, "checked_outputs": 9,
                                             "peak_in_flight": 20})

    def printed(*rows):
        return run("summary", save(list(rows)), "--slo=p90:100ms").out

    failed = offered(200, latency_us, steadiness)
    alone, above = printed(failed), printed(offered(100, 5000, "steady"), failed)
    assert f": it {verb}." in alone and f"No load met the limit, because of {cause}." in alone
    assert f"It {verb} at 200" in above and f"limited by {cause} (at 200" in above
