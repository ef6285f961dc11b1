"""Peaks in the report: what a source sustains, or a lower bound of that, or only a burst."""

import pytest

from synthetic import results, row, saturation, warning

PEAK, RATIO, THREADS = "Peak throughput", "Peak against baseline", "Threads needed"
NOTICES = "Warnings, skips and failures"
FAILING = {"errors": 50, "window_errors": 50, "errors_by_code": {"C_Encrypt: CKR_CANCEL": 50}}


def measured(source="hsm", operation="encrypt", **options):
    """A burst on credit, which flatters the source, and then its peak runs."""
    return [row(source, 9000, concurrency=16, operation=operation),
            *saturation(source, operation=operation, **options)]


def within_a_percent(rows):
    """Gives the held load the interval that a run does."""
    return [each | {"items_per_second_low": each["items_per_second"] / 1.01,
                    "items_per_second_high": each["items_per_second"] * 1.01}
            if each.get("search") == "peak" else each for each in rows]


@pytest.mark.parametrize("rows, text, note, threads", [
    (measured(), "620/s", "limited by the source itself", "4"),
    (measured(shared=None), "620/s", "limited by the source or its library", "4"),
    (measured(shared=2), "at least 620/s", "16 users; its library limits each process", None),
    (measured(peak=1999.9, threads=64), "at least 499/s",
     "16 users; no load was shown to fill the source", None),
    (measured()[:1], "9,000/s in bursts", "burst of 16", None),
])
def test_the_summary_says_what_a_peak_is(content, rows, text, note, threads):
    made = content(rows)
    (cells,) = made.rows("Summary")
    assert (cells[PEAK].text, cells[PEAK].note) == (text, note)
    assert (cells[THREADS].text if THREADS in cells else None) == threads
    assert [(dot.text, dot.is_lower_bound) for dot in made.chart.dots] == [
        (text, text.startswith("at least"))]


@pytest.mark.parametrize("computes", [False, True])
@pytest.mark.parametrize("upkeep", [0, 0.09, 0.1, 1])
def test_the_report_and_the_judge_agree_on_which_bursts_are_sustained(study, computes, upkeep):
    extra = {"computes_on_client": computes, "upkeep_calls": upkeep, "checked_outputs": 1}
    (peak,) = study([row(extra=extra)]).results.peaks.values()
    assert peak.is_transient == (peak.held_back == "it was not shown to last") == (
        not computes or upkeep >= 0.1)


def test_the_bytes_of_a_lower_bound_are_one_too(content):
    large = {"payload_bytes": 10**6}
    (cells,) = content([row(**large), *saturation(most=4, **large)]).rows("Summary")
    assert cells[PEAK].note.startswith("at least 620 MB/s")


def test_a_lower_bound_is_the_same_figure_in_the_sentence_and_the_table(run, save):
    printed = run("summary", save(within_a_percent(measured(shared=2)))).out
    assert "sustains at least 613 requests" in printed and ">=613/s" in printed


@pytest.mark.parametrize("second, reached", [
    (628, "62% of one claim, and 63% of another"),
    (900, "62% of the claim at worst, and 90% at best")])
def test_only_shares_that_are_apart_have_a_worst_and_a_best(content, tmp_path, second, reached):
    (tmp_path / "sheet.csv").write_text("algorithm,operation,key_bits,throughput_per_s\n"
                                        "aes-gcm,encrypt,256,1000\naes-gcm,decrypt,256,1000\n")
    rows = within_a_percent(measured() + measured(peak=second, operation="decrypt"))
    made = content(rows, references=[tmp_path / "sheet.csv"])
    assert made.headlines[0] == f"hsm reaches {reached}."


def test_a_file_judged_again_keeps_the_interval_of_its_peak(study):
    (peak,) = study(within_a_percent(measured())).results.peaks.values()
    assert peak.throughput.interval == pytest.approx((620 / 1.01, 620 * 1.01))


@pytest.mark.parametrize("baseline, text, is_lower_bound", [
    ("near", "at worst 4.1 times slower", False), ("far", "at best 4.1 times faster", True)])
def test_a_ratio_on_a_lower_bound_is_a_bound(content, baseline, text, is_lower_bound):
    rows = measured("near", peak=2000) + measured("far", peak=2000, threads=64)
    made = content(within_a_percent(rows), baseline=baseline)
    assert made.rows("Summary")[1][RATIO].text == text
    (dot,) = made.chart.dots
    assert (dot.text, dot.interval, dot.is_lower_bound, dot.is_upper_bound) == (
        text, None, is_lower_bound, not is_lower_bound)
    assert 4 < max(dot.value, 1 / dot.value) < 4.1 and "arrow" in made.chart.subtitle


def test_a_ratio_is_marked_and_explained_as_the_peak_runs_behind_it_are(content):
    made = content(measured("a", extra=warning("drift")) + measured("b"))
    assert made.rows("Summary")[1][RATIO].text.endswith("†")
    (notice,) = made.sections[NOTICES]
    assert notice.lead.startswith("† drift on a, 1 case")


def test_errors_in_peak_runs_get_their_notice(content):
    rows = measured()
    rows[1] |= FAILING
    notice = content(rows).sections[NOTICES][0]
    assert notice.lead == "50 requests failed on hsm: C_Encrypt: CKR_CANCEL"
    assert notice.entries == ["While seeking the peak, 1 user: aes-gcm encrypt, 256-bit, 64 B"]


def test_a_sweep_that_failed_throughout_has_no_peak_and_is_no_baseline(content, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "algorithm,operation,key_bits,throughput_per_s\naes-gcm,encrypt,256,1000\n")
    made = content([row("a", extra=FAILING), *measured("b")], references=[tmp_path / "sheet.csv"])
    assert [(each[PEAK].text, RATIO in each) for each in made.rows("Summary")] == [
        ("no peak", False), ("620/s", False)]
    cell = made.rows("Datasheet")[0]["Measured"]
    assert (cell.text, cell.note) == ("not measured",
                                      "over a tenth of the requests failed at every load")


def test_a_limit_in_each_process_comes_before_the_capacity_that_it_bounds(content):
    made = content([row(rate=155, load="users"), *saturation(shared=2)], slo="p90:1s")
    assert "limited by its library in each process" in made.headlines[0]
    assert "carries at least" in made.headlines[1]
    (cells,) = made.rows("Capacity")
    assert (cells["Limited by"].text, cells["Capacity"].text) == (
        "its library, in each process", "≥ 155/s")


def test_an_older_file_s_peak_run_of_bursts_opens_and_is_no_peak(content):
    older = results([row(rate=1000), row(rate=900, extra={"search": "peak"})])
    assert content(older).rows("Summary")[0][PEAK].text == "1,000/s in bursts"


def test_peaks_csv_has_each_peak_and_results_csv_no_peak_run(run, save, read_csv, tmp_path):
    rows = measured("near", peak=2000) + measured("locked", peak=500, shared=2) + [row("brief")]
    assert run("report", save(rows), "--out", tmp_path / "out").status == 0
    columns = ("source", "load", "items_per_second", "saturated", "transient", "limited_by",
               "two_process_ratio", "baseline", "ratio", "verdict")
    peaks = read_csv(tmp_path / "out" / "peaks.csv")
    assert [",".join(each[column] for column in columns) for each in peaks] == [
        "near,burst,2000,true,false,device,1,,,",
        "locked,burst,500,false,false,process,2,near,0.25,unclear",
        "brief,burst,1000,false,true,load-limit,,near,,unclear"]
    assert (peaks[0]["threads_needed"], peaks[0]["case"]) == (
        "4", "near/aes-gcm/encrypt/bits:256/bytes:64/users:16/peak")
    assert len(read_csv(tmp_path / "out" / "results.csv")) == 3
