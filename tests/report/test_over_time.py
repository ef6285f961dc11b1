"""Timelines, outages and cases cut short."""

import copy
from functools import reduce
from operator import getitem
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies

from p11bench_report.page.csv_tables import outages_csv, results_csv, timeline_csv
from p11bench_report.page.document import Gallery, Paragraph
from p11bench_report.page.pages import markdown_page
from p11bench_report.page.report import build_document
from p11bench_report.charts.scales import time_scale
from p11bench_report.charts.time_drawing import draw_timeline
from p11bench_report.units import span
from synthetic import (capacity, level_change, mishaps, moment, outage, partial, results, row,
                       timed_row)
from test_bad_input import DAMAGE, places, study_of_damaged
from test_folder import AWKWARD, SHOWN, Page

TITLE = "Over time"


def charts(made):
    return [chart for block in made.sections[TITLE] if isinstance(block, Gallery)
            for chart in block.charts]


def prose(made):
    return " ".join(block.text for block in made.sections[TITLE] if isinstance(block, Paragraph))


def test_an_outage_is_named_before_any_peak(content):
    made = content([timed_row(outages=[outage(10, 3, failed_requests=24, recovery_us=3.4e6)])])
    assert (made.alerts, made.headlines) == ([], ["hsm had one outage, of 3.00 s."])
    assert made.details == [
        "From 09:43:35 UTC, no request succeeded for 3.00 s. 24 requests failed and 1,500 were "
        "delayed. Latency was back to normal 3.40 s after it began."]
    assert made.chart.timeline.outages
    assert made.rows("Summary")[0]["Peak throughput"].caution == "1 outage"


def test_a_partial_outage_is_never_told_as_a_total_one(content):
    half = outage(5, 20, affected_share=0.5, blocked_us=19e6, recovery_us=21e6)
    made = content([timed_row(outages=[half])])
    assert made.headlines == ["hsm had one outage, of 20.0 s, which hit about 50% of the requests."]
    assert made.details[0].startswith(
        "From 09:43:30 UTC, for 20.0 s, about 50% of the requests failed or were held up.")
    assert "For 19.0 s of that, all requests in flight were held up" in made.details[0]
    share = made.rows(TITLE)[0]["Share hit"]
    assert (share.text, share.note) == ("50%", "none sent for 19.0 s")
    labels = [text.get_text() for text in draw_timeline(charts(made)[0]).axes[0].texts]
    assert labels == ["outage 1: 20.0 s, 50% hit"]
    made = content([timed_row(outages=[half | {"ongoing": True}, outage(1, 1)])])
    assert made.headlines == ["hsm had 2 outages, and the longest lasted at least 20.0 s and hit "
                              "about 50% of the requests."]
    assert [each["Share hit"].text for each in made.rows(TITLE)] == ["100%", "50%"]


def test_tables_of_outages_changes_and_cases_cut_short(content):
    lost, hung, change, cut = [{heading: cell.text for heading, cell in each.items()}
                               for each in content(mishaps()).rows(TITLE)]
    assert lost == {"No.": "1", "Start (UTC)": "2000-01-01 09:43:35.123", "Length": "3.00 s",
                    "Cause": "C_Encrypt: CKR_DEVICE_REMOVED", "Time to recover": "3.40 s",
                    "Delayed": "1,500", "Failed": "24"}
    assert (hung["Length"], hung["Time to recover"]) == ("≥ 9.00 s", "not recovered")
    assert list(change.values()) == ["2000-01-01 09:43:45.123", "throughput", "500/s", "300/s"]
    assert (cut["Reason"], cut["Measured"], cut["Requests"]) == ("no answer", "9.00 s", "0")


def test_of_many_outages_the_longest_are_named(content):
    many = [outage(index / 4, 0.001 * (index + 1)) for index in range(100)]
    made = content([timed_row(outages=many, extra={"outages_omitted": 7}),
                    timed_row(outages=[outage()], key_bits=128)])
    assert made.headlines == ["hsm had 108 outages, and the longest lasted 3.00 s."]
    assert [text.partition(" for ")[2][:6] for text in made.details] == [
        "3.00 s", "99.0 m", "100 ms", ""]
    assert [each["No."].text for each in made.rows(TITLE)] == [*map(str, range(2, 101)), "1"]
    assert "the longest 100 of 108" in prose(made) and "has the 101" in prose(made)


def test_partial_rows_alone_make_a_report_and_survive_merging(content):
    cut = results([], partials=[partial("interrupted"), partial("interrupted", seconds=4)])
    made = content(cut, cut, slo="p90:1s")
    assert list(made.sections) == [TITLE, "How it was measured"]
    assert made.trust[0].startswith("4 measurements were cut short")
    assert made.headlines[0] == "hsm (run1) had no outage in the 13.0 s that were measured."
    assert [chart.title for chart in charts(made)] == [
        f"Partial: hsm (run{index}) over time" for index in (1, 1, 2, 2)]
    assert charts(made)[0].subtitle.endswith("9.00 s and 4,500 successful requests: interrupted")


def test_a_short_row_has_its_change_of_level_but_no_chart(content):
    short = {"started_at": moment(0)["started_at"]}
    assert TITLE not in content([row(extra=short)]).sections
    made = content([row(load="users", extra=short | {
        "level_changes": [level_change(1, "latency_p50_us", 900, 2000)]})])
    assert not charts(made) and made.rows(TITLE)[0]["After"].text == "2.00 ms"


def test_eventful_windows_are_drawn_first_and_the_rest_are_counted(content):
    quiet = [timed_row(seconds=5, offered_rate=rate) for rate in range(1, 15)]
    lesser = [timed_row(seconds=5, offered_rate=1, extra={"repetition_index": 1}),
              timed_row(seconds=5, extra={"search": "step"}),
              timed_row(seconds=5, algorithm="key-lifecycle", operation="get")]
    struck = timed_row(outages=[outage()], offered_rate=2, extra={"repetition_index": 1})
    made = content([*quiet, *lesser, struck])
    assert len(charts(made)) == 12 and charts(made)[0].subtitle.endswith("repetition 2")
    assert ("Not drawn: 3 uneventful cases, 1 uneventful later repetition, 1 uneventful mix part "
            "and 1 uneventful search step.") in prose(made)
    made = content(results([struck], partials=[partial("replaced", seconds=1)] * 30))
    assert len(charts(made)) == 24 and charts(made)[0].timeline.outages
    assert "Not drawn: 7 more eventful windows." in prose(made)


def test_latency_has_gaps_and_a_sliver_of_a_step_is_no_spike(content):
    measured = timed_row(seconds=4, outages=[outage(1, 1)], errors=500)
    measured["timeline"].append({"at_us": 4e6, "length_us": 10, "requests": 1, "errors": 0})
    throughput, latency, errors = draw_timeline(charts(content([measured]))[0]).axes
    rates, offered = (list(line.get_ydata()) for line in throughput.lines[:2])
    assert rates[::2] == pytest.approx([500, 0, 500, 500, 501], abs=0.01) and offered == [500, 500]
    assert [str(value) for value in latency.lines[-1].get_ydata()[::2]] == [
        "900.0", "nan", "900.0", "900.0", "nan"]
    assert list(errors.lines[0].get_ydata()[::2]) == [0, 500, 0, 0, 0]


@pytest.mark.parametrize("seconds, length, last_tick", [
    (0.25, "250 ms", "250 ms\n09:43:25.373"), (30, "30.0 s", "30 s\n09:43:55"),
    (552, "9 min 12 s", "8 min\n09:51:25"), (86400, "24 h", "24 h\n09:43:25"),
    (7 * 86400 + 60, "168 h 1 min", "168 h\n01-08 09:43"),
])
def test_time_axis_gives_the_time_of_day(study, seconds, length, last_tick):
    measured = timed_row(seconds=1)
    measured["timeline"][0]["length_us"] = seconds * 1e6
    ticks = list(time_scale(study([measured]).windows[0].timeline).ticks.values())
    assert 4 <= len(ticks) <= 9 and ticks[-1] == last_tick and span(seconds * 1e6) == length


def test_a_capacity_says_that_its_runs_held_an_outage(content):
    mix = {"algorithm": "key-lifecycle"}
    made = content([timed_row(outages=[outage()], operation="all", **mix),
                    *(timed_row(operation=operation, **mix)
                      for operation in ("create", "delete", "get", "list", "rename")),
                    timed_row()], slo="p50:1s")
    assert [(each["Limited by"].note, each["Capacity"].caution) for each in made.rows("Capacity")
            ] == [("its runs included 1 outage", "1 outage"), ("", "")]
    stored = content(results([], capacities=[capacity(200, extra={"outages": 2})]))
    assert stored.rows("Capacity")[0]["Capacity"].caution == "2 outages"


def test_compare_names_an_outage_and_ignores_partial_rows(run, save):
    base = save([timed_row(), timed_row(key_bits=128)], "base.json")
    new = save(results([timed_row(outages=[outage()])], partials=[partial("hung", key_bits=128)]))
    done = run("compare", base, new)
    assert done.status == 0 and "hung" not in done.out and "Only in BASE" in done.out
    assert done.out.count("within threshold (outage in NEW)") == 2


def test_folder_has_the_steps_and_hostile_text_stays_text(run, save, tmp_path, read_csv):
    lost = outage(1, 2, cause=AWKWARD)
    path = save(results([timed_row(AWKWARD)], partials=[
        partial(AWKWARD, AWKWARD, seconds=3, outages=[outage(0, 3, ongoing=True), lost])]))
    out = tmp_path / "out"
    assert run("report", path, "--out", out).status == 0

    steps = read_csv(out / "timeline.csv")
    assert [each["partial"] for each in steps] == ["false"] * 30 + ["true"] * 3
    assert [steps[2][key] for key in ("started_at", "requests", "latency_p50_us")] == [
        "2000-01-01T09:43:27.123456Z", "500", "900"]
    assert (steps[-1]["items_per_second"], steps[-1]["latency_max_us"]) == ("0", "")
    assert [(each["ongoing"], each["cause"]) for each in read_csv(out / "outages.csv")] == [
        ("true", ""), ("false", f"'{SHOWN}")]
    assert [(each["started_at"], each["outages"]) for each in read_csv(out / "results.csv")] == [
        ("2000-01-01T09:43:25.123456Z", "0")]

    page = Page(out / "index.html")
    assert "b" not in page.tags and SHOWN in page.text and "\x1b" not in page.text
    assert "<b>" not in (out / "report.md").read_text("utf-8")
    (chart,) = (out / "charts").glob("partial-*.svg")
    assert {f"Partial: {SHOWN} over time", "No request succeeded", "outage 1: ≥ 3.00 s"} <= set(
        ElementTree.parse(chart).getroot().itertext())

    assert run("report", save([]), "--out", out).status == 0
    assert sorted(each.name for each in out.glob("*.csv")) == [
        "capacity.csv", "peaks.csv", "results.csv"]


def damaged(document, place, value):
    document = copy.deepcopy(document)
    reduce(getitem, place[:-1], document)[place[-1]] = value
    return document


@pytest.mark.parametrize("place, value, message", [
    (["started_at"], "2000-02-30T09:43:25Z", "started_at should be a UTC time"),
    (["started_at"], "9999-12-31T23:59:59Z", "'started_at' should be a UTC time"),
    (["timeline"], [], "partial[0] has no 'timeline'"),
    (["timeline", 1, "length_us"], 0, "timeline[1]: 'length_us' should be above zero"),
    (["timeline", 1, "at_us"], 0, "timeline[1]: 'at_us' should be later"),
    (["timeline", 8, "at_us"], 1e19, "timeline[8]: a time is too long"),
    (["outages", 0, "failed_requests"], 0.5, "outages[0]: failed_requests: it should be a whole"),
    (["outages", 0, "affected_share"], 1.5, "outages[0]: 'affected_share' should be from 0 to 1"),
    (["level_changes"], [level_change(figure="mood")], "figure: it is no word"),
    (["reason"], None, "partial[0]: reason: it should be text"),
])
def test_bad_values_are_named(run, save, tmp_path, place, value, message):
    path = save(damaged(mishaps(), ["partial", 0, *place], value))
    done = run("report", path, "--out", tmp_path / "out")
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1


SMALL = results([], partials=[
    partial("hung", seconds=2, outages=[outage(1, 1, missed_requests=9, recovery_us=2e6)], errors=1)
    | {"level_changes": [level_change(1)]}])


@given(strategies.sampled_from(list(places(SMALL["partial"], ("partial",)))),
       strategies.sampled_from(DAMAGE))
def test_any_damaged_value_gives_a_report_or_a_message(tmp_path_factory, place, value):
    study = study_of_damaged(tmp_path_factory.getbasetemp(), SMALL, place, value)
    if study:
        made = build_document(study)
        assert (TITLE in markdown_page(made, dict.fromkeys(made.charts(), ""))) == bool(
            study.results.partial)
        assert timeline_csv(study.windows).count("\n") == 1 + 2 * len(study.results.partial)
        assert outages_csv(study.windows).count("\n") <= 2
        assert results_csv(study.results.points).count("\n") == 1
