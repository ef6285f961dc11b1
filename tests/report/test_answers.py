"""The first screen: what it says of each kind of run, and how far to trust it."""

import re

import pytest
from hypothesis import given, strategies

from p11bench_report import units
from synthetic import (absence, capacity, every_kind, in_turns, matrix, on_ranks, repeated, results,
                       row, saturation, timed_row, users_row, warning)

JITTER = [1, 1.01, 0.99, 1.02, 0.98, 1, 1.01, 0.99]
FEW = (" The mean time of a request is from as few as 160 requests, too few to show rare slow "
       "answers.")
FIXED_POOL = (" That assumes a fixed pool of callers who each wait for their answer; independent "
              "arrivals may need more units (--load=rate --arrivals=poisson).")


def side_by_side(theirs_us, ours_us, **fields):
    return [in_turns("openssl", [theirs_us] * 8, **fields),
            in_turns("hsm", [ours_us * each for each in JITTER], **fields)]


def test_one_kind_of_request_is_answered_in_its_headline(content):
    made = content(side_by_side(100, 4000))
    assert made.headlines == [
        "One request at a time, hsm is 39 to 41 times slower than openssl. It adds 3.90 ms to "
        "a single request." + FEW]
    assert made.chart.title == "hsm against openssl, under one load"
    (dot,) = made.chart.dots
    assert dot.value == pytest.approx(40) and 39 < dot.interval[0] < 40 < dot.interval[1] < 41


def test_of_several_kinds_the_ends_are_named_and_a_contrary_one_is_not_hidden(content):
    made = content(side_by_side(100, 4000) + side_by_side(100, 300, operation="decrypt")
                   + side_by_side(8000, 4000, algorithm="rsa-oaep", key_bits=2048))
    assert made.headlines[0].startswith(
        "One request at a time, hsm is 39 to 41 times slower than openssl at worst, and 1.97 to "
        "2.03 times faster at best. It adds as much as 3.90 ms")
    assert made.details[1] == ("The worst is aes-gcm encrypt (256-bit), at 250 requests a second "
                               "against 10,000. The best is rsa-oaep encrypt (2048-bit).")
    assert re.search(r"saves 4\.0+ ms for rsa-oaep .* and adds 3\.90 ms for aes", made.details[-1])


def test_kinds_that_cannot_be_told_apart_share_one_range(content):
    made = content(side_by_side(100, 4000) + side_by_side(100, 4050, operation="decrypt"))
    assert made.headlines[0].startswith(
        "One request at a time, hsm is 39 to 42 times slower than openssl. It adds")


def test_a_stop_is_told_as_such(content, run, save):
    document = results([row(load="users")], complete=False)
    document["failed"] = [{"name": "hsm/stop_if", "source": "hsm", "reason": "it was slow"}]
    (alert,) = content(document).alerts
    assert alert.startswith("The run was stopped to protect hsm: it was slow.")
    assert "it was slow" in run("compare", save(document), save(document)).out


def test_a_source_against_its_twin_shows_no_difference(content):
    assert content(side_by_side(4000, 4000)).headlines == [
        "One request at a time, no clear difference in throughput was found between hsm and "
        "openssl. hsm adds no time that could be measured to a single request." + FEW]


def test_a_difference_in_only_some_kinds_is_not_claimed_for_all(content):
    made = content(side_by_side(100, 4000) + side_by_side(100, 100, operation="decrypt"))
    assert made.headlines[0].startswith(
        "One request at a time, hsm is 39 to 41 times slower than openssl. That is for 1 of 2 "
        "kinds of request. No clear difference was shown for the other.")


def test_a_ratio_without_an_interval_is_no_answer_and_is_not_drawn(content):
    made = content([row("openssl", 1000), row("hsm", 100)])
    assert made.headlines == [
        "Too little was measured to compare the throughput of hsm and openssl."]
    assert "has no interval" in made.trust[-1] and "95%" not in made.chart.subtitle
    assert [dot.text for dot in made.chart.dots] == ["1,000/s in bursts", "100/s in bursts"]


def test_two_runs_are_compared_with_the_interval_that_compare_gives(content, run, save):
    ntls = repeated([990, 1000, 1010, 1000], source="ntls")
    stc = repeated([792, 800, 808, 800], source="stc")
    (dot,) = content(ntls, stc).chart.dots
    shown = run("compare", save(ntls, "a.json"), save(stc, "b.json")).out
    assert f"{1 / dot.interval[1] - 1:+.1%} to {1 / dot.interval[0] - 1:+.1%}" in shown


def test_a_paced_load_gives_the_added_time_and_no_ratio(content):
    paced = {"load": "rate", "offered_rate": 100, "arrivals": "uniform", "rate": 100}
    made = content([
        row(source, latencies=[latency * share] * 1000, **paced)
        | {"repetition_index": index, "repetitions": len(JITTER)}
        for source, latency in (("openssl", 100), ("hsm", 2100))
        for index, share in enumerate(JITTER)])
    assert made.headlines == [
        "Against openssl, hsm adds 2.00 ms to a request at 100/s offered.",
        "openssl sustains at least 98.8 requests a second.",
        "hsm sustains at least 99.7 requests a second."]


@pytest.mark.parametrize("fields", [{"operation": "decrypt"}, {"payload_bytes": 1024},
                                    {"batch": 100}])
def test_a_large_gap_counts_in_any_payload_or_batch(content, fields):
    made = content([*side_by_side(100, 100), *side_by_side(100, 100, payload_bytes=4096),
                    *side_by_side(100, 4000, **fields)])
    assert made.headlines[0].startswith("One request at a time, hsm is 39 to 41 times slower than "
                                        "openssl. That is for 1 of 3 kinds of request.")


def test_a_large_gap_without_an_interval_is_not_called_no_difference(content):
    made = content([*side_by_side(100, 100), row("openssl", 5000, operation="decrypt"),
                    row("hsm", 100, operation="decrypt")])
    assert "1 of 2 kinds of request" in made.headlines[0]


def test_small_savings_do_not_outvote_a_large_added_time(content):
    made = content([each for bits, times in (
        (128, (10_000, 9000)), (192, (10_000, 9000)), (256, (1000, 100_000)))
        for each in side_by_side(*times, key_bits=bits)])
    assert made.headlines[0].endswith(
        "adds as much as 99 ms to a single request, but saves time on some." + FEW)


def test_a_source_that_falls_behind_a_rate_has_its_throughput_told(content):
    offered = {"load": "rate", "offered_rate": 2000, "arrivals": "uniform"}
    made = content([row("openssl", 2000, **offered),
                    row("hsm", 300, extra={"unfinished": 5000}, **offered)])
    assert "hsm sustains at least 300 requests a second." in made.headlines


def test_a_load_with_too_few_requests_has_not_missed_the_limit(content):
    made = content([row(latencies=[1000] * 50, load="users"),
                    row(latencies=[100_000] * 1000, load="users", concurrency=100)], slo="p99:50ms")
    assert made.headlines == ["hsm was not shown to meet the limit of p99 ≤ 50 ms at any load."]


def test_a_verdict_says_that_it_leaves_out_what_failed(content):
    made = content(results([row(load="users")], failed=[
        absence("CKR_DEVICE_ERROR", operation="decrypt", load="users")]), slo="p90:1s")
    assert made.headlines[0].endswith("That leaves out 1 kind of request that failed.")


def test_wrong_bytes_get_an_alert_and_no_answer(content):
    made = content(results([*side_by_side(100, 4000), timed_row(extra={"reconnects": 0})],
                           capacities=[capacity(5)],
                           failed=[absence("wrong bytes: a bad tag", operation="decrypt")]))
    assert len(made.alerts) == 1 and not any("hsm" in text for text in made.headlines)


@pytest.mark.parametrize("slo, expected", [
    ("p90:300ms", "hsm meets the limit of p90 ≤ 300 ms, and carries 200 requests a second."),
    ("p90:900ms",
     "hsm meets the limit of p90 ≤ 900 ms, and carries at least 200 requests a second."),
    ("p90:1ms", "hsm missed the limit of p90 ≤ 1 ms at every load."),
])
def test_whether_the_limit_is_met(content, slo, expected):
    made = content([users_row("hsm", 20_000, users) for users in (1, 40, 80)], slo=slo)
    assert made.headlines == [expected]


@pytest.mark.parametrize("carried, fields, expected", [
    (2000, {}, "hsm carries the required 1,800 requests a second."),
    (507.9, {"units_needed": 4},
     "hsm alone falls short of the required 1,800 requests a second. You need 4 units."),
    (500, {"limited_by": "client", "units_needed": 4, "fewer_units_may_do": True},
     "It is not known whether hsm carries the required 1,800 requests a second. You need at most "
     "4 units."),
])
def test_whether_the_required_rate_is_met(content, carried, fields, expected):
    made = content(results([], capacities=[
        capacity(carried, extra={"required_rate": 1800} | fields)]))
    assert made.headlines == [expected + FIXED_POOL]
    # A capacity is never rounded up, in a sentence or in the table.
    shown = f"{int(carried):,}"
    assert f"{shown} requests a second, with 90% of requests done within 250 ms" in made.details[0]
    assert made.rows("Capacity")[0]["Capacity"].text.endswith(f"{shown}/s")
    assert made.chart.rule[0] == 1800


def test_more_clients_are_answered_as_such(content):
    made = content(on_ranks([100, 100, 40, 100]), on_ranks([110]), on_ranks([105, 105]))
    assert made.headlines == [
        "hsm served 340 requests a second with 4 clients, against 110 with 1 client."]
    assert made.chart.lines[0].points == [(1, 110), (2, 210), (4, 340)]


def test_batches_are_answered_in_items(content):
    made = content([row(rate=4000), row(rate=1000, batch=100), row(rate=9, algorithm="rsa-oaep")])
    assert made.headlines == ["hsm served 100,000 items a second in batches of 100, and 4,000 "
                              "items a second with one in each request."]
    assert [dot.value for dot in made.chart.dots] == [100_000, 4000, 9]


def test_a_failover_test_without_an_outage_says_so(content):
    assert content([timed_row(extra={"reconnects": 0})]).headlines == [
        "hsm had no outage in the 30.0 s that were measured."]


def test_a_datasheet_is_answered_as_a_share_of_the_claim(content, tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("algorithm,operation,key_bits,throughput_per_s\naes-gcm,encrypt,256,1000\n")
    made = content([row(rate=1900, concurrency=16), *saturation()], references=[sheet])
    assert made.headlines == ["hsm reaches 62% of the claim.",
                              "hsm sustains 620 requests a second, from 4 threads."]


def test_a_property_of_the_setup_is_one_note_and_marks_no_figure(content):
    rows = matrix()
    for each in rows:
        each["computes_on_client"] = True
    made = content(rows)
    assert made.alerts == [] and "†" not in repr((made.sections, made.trust))
    assert [note for note in made.trust if "threads" in note] == [
        "hsm ran up to 1,000 threads on this machine's 2 cores. Under such loads its latency is "
        "mostly a wait for a core."]


def test_a_search_s_other_loads_cast_no_doubt_on_its_answer(content):
    def notes(users):
        return content(results(
            [row(load="users", concurrency=users, extra=warning("drift") | {"search": "confirm"})],
            capacities=[capacity(200, extra={"failed_level": 50})])).trust

    assert ["Speed changed" in notes(users)[0] for users in (40, 48, 50, 64)] == [
        False, True, True, False]


def test_each_cause_is_said_once_for_all_sources(content):
    made = content([row(source, concurrency=size, extra=warning(code)) for source in "ab"
                    for size, code in enumerate(("client-busy", "client-paused", "{new}"), 1)])
    assert made.trust[0].startswith("Something else was using this machine in 4 cases (†), so a "
                                    "and b may be faster")
    assert made.trust[1].startswith("In 2 cases (†) on a and b: An invented {new} warning")


def test_no_figure_has_more_than_four_digits_and_no_interval_is_other_than_95(content):
    made = content(matrix(), every_kind())
    figures = [cell.text for title in ("Summary", "Bursts", "Repetitions")
               for each in made.rows(title) for cell in each.values() if "s" in cell.text]
    digits = [re.sub(r"\D", "", number).strip("0") for text in figures + made.headlines
              for number in re.findall(r"[\d,.]+", text)]
    assert len(digits) > 500 and max(map(len, digits)) <= 4
    assert "99.9%" not in repr(made.sections)


@pytest.mark.parametrize("rows, expected", [
    (repeated([6.7e6, 6.8e6, 6.78e6]), "6.8M/s"), (repeated([5e6, 7e6, 6.78e6]), "6M/s"),
    (repeated([677.1, 677.2, 677.3], extra={"service_mean_us": 1400}), "677/s"),
    ([row(rate=6_778_755, extra={"computes_on_client": True})], "6.8M/s"),
])
def test_digits_follow_the_scatter(study, rows, expected):
    (point,) = study(rows).results.points
    assert units.rate(point.throughput, point.digits) == expected


@given(strategies.floats(1e-3, 1e9))
def test_rounding_down_never_adds_and_loses_under_a_percent(value):
    assert 0.99 * value < units.rounded_down(value) <= value * (1 + 1e-9)
