"""What the report says, checked before it is drawn."""

import pytest

from p11bench_report import units
from synthetic import (MATRIX, absence, capacity, every_kind, matrix, on_ranks, repeated, results,
                       row, saturation, users_row, warning)

RATIO = "Peak against baseline"


def test_summary_gives_latency_peak_and_ratio(content):
    report = content([row("openssl", 1000), row("openssl", 9000, concurrency=16),
                      row("hsm", 100), row("hsm", 1900, concurrency=16),
                      *saturation("openssl", 4000), *saturation("hsm", 1000, threads=10, most=32)])
    assert next(iter(report.sections)) == "Summary"
    baseline, hsm = report.rows("Summary")
    assert baseline[RATIO].text == "baseline"
    assert [cell.text for cell in hsm.values()] == [
        "hsm", "10.0 ms", "1,000/s", "10", "about 4.0 times slower"]
    assert (hsm[RATIO].note, hsm[RATIO].caution) == (
        "measured apart, so no interval; session keys", "")


def test_baseline_can_be_chosen(content):
    rows = content([row("openssl", 1000), row("hsm", 100)], baseline="hsm").rows("Summary")
    assert [(each["Source"].text, each[RATIO].text) for each in rows] == [
        ("hsm", "baseline"), ("openssl", "about 10 times faster")]


def test_a_ratio_of_bursts_is_at_the_heaviest_load_that_both_ran(content):
    report = content([row("openssl", 1000), row("openssl", 9000, concurrency=10), row("hsm", 500)])
    ratio = report.rows("Summary")[1][RATIO]
    assert ratio.text == "about 2.0 times slower"
    assert ratio.note.startswith("not between peaks, but at the heaviest load that both ran "
                                 "(burst of 1)")


def test_no_ratio_where_the_load_set_the_throughput(content):
    offered = {"load": "rate", "offered_rate": 100, "arrivals": "uniform"}
    report = content([row("openssl", 100, **offered), row("hsm", 100, **offered)])
    assert report.rows("Summary")[1][RATIO].text == "–"


def test_each_setup_meets_its_like_in_the_baseline(content):
    report = content([row("a", 1000), row("a", 10, key_storage="token"),
                      row("b", 500), row("b", 30, key_storage="token")])
    ratios = {each["Source"].text: each[RATIO] for each in report.rows("Summary")}
    assert (ratios["b"].text, ratios["b, token keys"].text) == (
        "about 2.0 times slower", "about 3.0 times faster")
    assert ratios["b, token keys"].note.endswith("token keys")
    assert ratios["b, token keys"].caution == ""
    assert ratios["a, token keys"].caution == "token keys against session keys"


def test_merged_files_are_told_apart_and_their_differences_flagged(content):
    monday = results([row(extra={"variant": {"oaep_hash": "sha1"}})])
    tuesday = results([row(extra={"variant": {"oaep_hash": "sha256"}})], host_name="other")
    first, second = content(monday, tuesday).rows("Summary")
    assert (first["Source"].text, second["Source"].text) == ("hsm (run1)", "hsm (run2)")
    assert second[RATIO].caution == "another machine; OAEP hash sha256 against sha1"


def test_capacity_states_goals_and_bounds(content):
    goals = {"required_rate": 1800, "per_person_rate": 0.1}
    document = results([], capacities=[
        capacity(2000, "openssl", extra=goals), capacity(None, "slow", extra=goals),
        capacity(500, "far", extra=goals | {"limited_by": "client"})])
    texts = [[each[column].text for column in
              ("Capacity", "Against baseline", "Required rate", "People supported")]
             for each in content(document).rows("Capacity")]
    assert texts == [["2,000/s", "baseline", "met", "20,000"], ["not met", "–", "not met", ""],
                     ["≥ 500/s", "at worst about 4.0 times slower", "unknown", "≥ 5,000"]]


def test_mishaps_are_announced_at_the_top_and_get_no_figure(content):
    document = results(
        [row(extra=warning("drift"))], complete=False,
        failed=[absence("wrong bytes", operation="decrypt")],
        skipped=[absence("CKR_KEY_SIZE_RANGE", key_bits=192)])
    report = content(document)
    assert "Partial results" in report.alerts[0]
    assert report.alerts[1].startswith("1 case failed, on hsm: wrong bytes.")
    assert "hsm could not run 1 case, which the answers leave out." in report.trust
    (cells,) = report.rows("Bursts")
    assert {heading: cell.text for heading, cell in cells.items()} == {
        "Requests at once": "1", "192-bit encrypt": "skipped", "256-bit encrypt": "1.00 ms †",
        "256-bit decrypt": "failed"}
    leads = " ".join(block.lead for block in report.sections["Warnings, skips and failures"])
    assert all(text in leads for text in ("wrong bytes", "CKR_KEY_SIZE_RANGE", "its remedy"))


def test_burst_table_has_requests_down_and_size_and_direction_across(content):
    (table,) = content(matrix(MATRIX[:1])).tables("Bursts")
    assert table.headings[1:] == ["128-bit encrypt", "128-bit decrypt", "256-bit encrypt",
                                  "256-bit decrypt"]
    assert [band.title for band in table.bands] == ["openssl", "hsm"]
    assert [cells[0].text for cells in table.bands[0].rows] == ["1", "10", "50", "100", "500",
                                                                "1,000"]


def test_sustained_load_marks_the_limit_and_the_capacity(content):
    report = content([users_row("hsm", 20_000, users) for users in (1, 40, 80)], slo="p90:300ms")
    assert [(each["Users"].text, each["Requests"].text, each["Throughput"].text,
             each["p90 ≤ 300 ms"].text) for each in report.rows("Sustained load")] == [
        ("1", "1,000", "50.0/s", "met"), ("40", "1,000", "200/s", "met"),
        ("80", "1,000", "200/s", "not met")]
    (chart,) = report.charts("p90 latency against throughput")
    assert chart.limit[0] == 300_000
    assert chart.lines[0].ringed == chart.lines[0].points[1]


def test_percentiles_of_repetitions_are_merged_and_not_averaged(content):
    rows = [row(latencies=[latency] * 100, load="users") for latency in (1000, 9000)]
    assert content(rows).rows("Sustained load")[0]["p90"].text == "9.00 ms"


def test_repetitions_show_mean_and_interval(content):
    (cells,) = content(repeated([990, 1000, 1010])).rows("Repetitions")
    assert cells["Throughput"].text == "1,000 ± 25/s"
    assert cells["Burst time"].text == "1.000 ± 0.025 ms"


def test_every_kind_of_row_shows(content):
    document = every_kind()
    report = content(document)
    titles = " ".join(table.title for section in ("Bursts", "Sustained load")
                      for table in report.tables(section))
    assert all(each["algorithm"] in titles for each in document["benchmarks"])
    (payload,) = report.charts("Time against payload")
    assert [size for size, _ in payload.lines[0].points] == [16, 1024, 16384, 10**6]
    single_user = report.charts("Throughput against added round trip")[0]
    assert single_user.lines[0].points[:2] == [(0, 500), (5000, pytest.approx(1e6 / 7000))]
    (mix,) = report.charts("p95 latency by operation")
    assert [dot.row for dot in mix.dots] == ["list", "create", "get", "rename", "delete"]


def test_searched_capacity_against_added_round_trip(content):
    document = results([users_row("hsm", 100, 1)],
                       capacities=[capacity(900), capacity(300, added_rtt_us=5000)])
    (chart,) = content(document).charts("Capacity against added round trip")
    assert chart.lines[0].points == [(0, 900), (5000, 300)]


def test_throughput_against_clients_across_files(content):
    report = content(on_ranks([100, 100, 40, 100]), on_ranks([110]), on_ranks([105, 105]))
    chart = report.charts("Throughput against clients")[-1]
    assert chart.lines[0].points == [(1, 110), (2, 210), (4, 340)]
    (slow,) = [each for each in report.rows("Clients") if each["Throughput"].caution]
    assert (slow["Host"].text, slow["Throughput"].text) == ("client-2", "40.0/s")


def test_one_runs_smaller_bursts_are_not_taken_for_fewer_clients(content):
    rows = [row(), row(concurrency=8, extra={"ranks": 2, "rank_items_per_second": [500, 500]})]
    assert content(rows).charts("Throughput against clients") == []


def test_method_names_machine_token_variant_and_command(content):
    document = results([row(extra={"variant": {"gcm_iv": "appended"}})], rack="B4")
    table, command = content(document).sections["How it was measured"]
    facts = {name.text: value.text for band in table.bands for name, value in band.rows}
    assert facts.items() >= {"Host": "synthetic", "rack": "B4", "Firmware": "0.0",
                             "Transport": "ntls", "Variant: GCM IV": "appended (aes-gcm)"}.items()
    assert command.text == "p11bench --synthetic"


@pytest.mark.parametrize("text, expected", [
    (units.duration(0.3), "300 ns"), (units.duration(999.9), "1.00 ms"),
    (units.rate(99.99), "100/s"), (units.size(1024), "1 KiB"), (units.size(4300), "4,300 B"),
    (units.plus_minus(844.824, 0.38, units.duration), "844.8 ± 0.4 µs"),
    (units.rate(6_778_755), "6.78M/s"), (units.rate(12_345), "12.3k/s"),
    (units.rate(2413), "2,410/s"), (units.rate(999_999), "1.00M/s"),
    (units.plus_minus(6_778_755, 1_234_567, units.rate), "6.8 ± 1.2M/s"),
    (units.requests_a_second(6_778_755), "6.78 million requests a second"),
])
def test_units(text, expected):
    assert text == expected


FROZEN = {"requests": 100, "window_us": 1e6, "unfinished": 100, "latency_min_us": 5900,
          "latency_mean_us": 6000, "latency_p50_us": 6000, "latency_p90_us": 6000,
          "latency_p99_us": 6000, "latency_max_us": 6000, "latency_histogram": [[5950, 6050, 100]],
          "unfinished_histogram": [[490_000, 500_000, 100]], "workers": 1000, "peak_in_flight": 100}


def test_an_older_file_of_a_frozen_device_shows_lower_bounds_and_no_pass(content):
    frozen = row(load="rate", rate=100, extra=FROZEN | {"offered_rate": 200, "arrivals": "uniform"})
    passed = frozen | {"slo": "p90:2s", "met": True, "searched": False, "max_rate": 200}
    found = content(results([frozen], capacities=[passed]))
    (shown,) = found.rows("Sustained load")
    assert shown["p99"].text == "> 489 ms"
    assert [each["Capacity"].text for each in found.rows("Capacity")] == ["not met"]


def test_an_older_capacity_beside_wrong_bytes_is_void(content):
    found = content(results([], capacities=[capacity(2000, extra={"required_rate": 5})],
                            failed=[absence("wrong bytes: a bad tag", operation="decrypt")]))
    (shown,) = found.rows("Capacity")
    assert (shown["Capacity"].text, shown["Required rate"].text) == ("not met", "not met")


def test_upkeep_is_shown_beside_the_throughput(content):
    found = content(results([row(extra={"checked_outputs": 3, "upkeep_calls": 1.03})]))
    assert "1.03 upkeep calls" in found.rows("Summary")[0]["Peak throughput"].note


def test_keys_that_were_stored_unasked_are_called_token_keys(content):
    stored = {"key_storage": "token", "key_storage_asked": "session",
              "variant": {"key_storage": "token"}}
    report = content([row("openssl", 1000), row("hsm", 100, extra=stored),
                      row("hsm", 100, key_storage="token")])
    unasked, asked = report.rows("Summary")[1:]
    assert (unasked["Source"].text, asked["Source"].text) == ("hsm", "hsm, token keys")
    assert unasked[RATIO].note.endswith("token keys")
    assert unasked[RATIO].caution == "hsm has token keys unasked"


def test_no_ratio_where_max_rate_held_the_users_back(content):
    held = {"load": "users", "extra": warning("max-rate")}
    report = content([row("openssl", 100, **held), row("hsm", 99, **held)])
    assert report.rows("Summary")[1][RATIO].text == "–"
