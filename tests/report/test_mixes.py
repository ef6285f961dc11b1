"""Mixes, steps, many keys, large data and sizing, in the report and in compare."""

import csv
import io

import pytest

from p11bench_report.page.csv_tables import capacity_csv, results_csv
from p11bench_report.charts.drawing import Painter
from p11bench_report.results.labels import series_label, work_label
from p11bench_report.page.pages import html_page, markdown_page
from p11bench_report.page.report import build_document
from synthetic import (absence, capacity, identity, level_change, results, row, spread, timeline,
                       warning)

AES = {"algorithm": "aes-gcm", "operation": "decrypt", "key_bits": 256, "payload_bytes": 32}
RSA = {"algorithm": "rsa-pss", "operation": "sign", "key_bits": 4096, "payload_bytes": 32}
WHOLE = {"algorithm": "mix", "operation": "all", "key_bits": 0, "payload_bytes": 0}
LABEL = "mix abc123"
DEFINITION = "mix abc123 is 90% aes-gcm decrypt (256-bit 32 B) and 10% rsa-pss sign (4096-bit 32 B)"
SENTENCES = ("One unit carries 1,000/s of this traffic within p90 250 ms. 2,500/s with 30% "
             "headroom needs 4, plus 1 spare. That assumes a fixed pool of callers who each wait "
             "for their answer; independent arrivals may need more units (--load=rate "
             "--arrivals=poisson). This assumes that units add up.")


def listed(source="hsm", mix_id="abc123", **own):
    """A whole's `parts`. `own` goes to the signatures."""
    parts = [identity(source, **task, mix_id=mix_id, weight=weight)
             for task, weight in ((AES, 9), (RSA, 1))]
    return {"parts": [parts[0], parts[1] | own]}


def mix(source="hsm", users=1, rate=1000, aes_us=1000, rsa_us=20000, mix_id="abc123", **own):
    load = {"load": "users", "concurrency": users, "mix_id": mix_id}
    times = spread(aes_us, 900), spread(rsa_us, 100)
    whole = row(source, rate, times[0] + times[1], extra=listed(source, mix_id, **own),
                **WHOLE, **load)
    return [row(source, rate * weight / 10, latencies, **task, **load,
                extra={"weight": weight, "mix": whole["name"]})
            for task, weight, latencies in zip((AES, RSA), (9, 1), times)] + [whole]


def sized(**extra):
    return capacity(1000, **WHOLE, mix_id="abc123", extra=listed() | {
        "searched": False, "max_concurrency": 1, "required_rate": 2500, "headroom": 0.3,
        "spares": 1, "units_needed": 5, "sizing": SENTENCES} | extra)


def visit(rate=100, login_us=8000):
    times = {"open": 1000, "login": login_us, "operate": 1000, "all": 10000}
    return [row(rate=rate, latencies=[time] * 100, algorithm="visit", operation=step, key_bits=0,
                payload_bytes=0, load="users") for step, time in times.items()]


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_description_is_the_title_and_stays_text(study):
    text = "<script>*Tenants*</script>"
    document = build_document(study(results([], description=text), results([], description=text)))
    assert "<h1>&lt;script&gt;*Tenants*" in html_page(document, {})
    assert markdown_page(document, {}).startswith(r"# \<script\>\*Tenants\*")


@pytest.mark.parametrize("other", [{}, {"description": "Another"}])
def test_files_that_disagree_keep_the_plain_title(study, other):
    found = study(results([row()], description="One"), results([row()], **other))
    assert build_document(found).title == "p11bench report: hsm"


def test_stored_sizing_is_drawn_first_and_is_in_the_table_and_the_csv(content, study):
    document = results(mix(), capacities=[sized(failed_part="rsa-pss/sign")])
    report = content(document)
    assert "You need 5 units, counting 30% headroom and 1 spare. That" in report.headlines[0]
    assert report.sections["Capacity"][-1].entries == ["hsm: " + SENTENCES]
    assert sum("units add up" in note for note in report.trust) == 1
    (shown,) = report.rows("Capacity")
    assert (shown["Units needed"].text, shown["Limited by"].note) == ("5", "in rsa-pss/sign")
    (line,) = records(capacity_csv(study(document).capacities))
    assert (line["units_needed"], line["mix_id"], line["sizing"]) == ("5", "abc123", SENTENCES)


def test_another_limit_is_sized_anew_and_only_for_the_whole(study):
    document = results(mix(), capacities=[sized()])
    document["context"]["sources"][0]["high_availability"] = True
    stored, fresh = study(document, slo="p90:250ms,p50:1s").capacities
    assert stored.sizing.startswith(SENTENCES)
    assert fresh.sizing.startswith("One unit carries at least 1,000/s of this traffic within p50 1")
    assert fresh.sizing.endswith("so a unit is the whole group.") and fresh.units_needed == 5


def test_a_part_is_kept_apart_from_the_same_task_elsewhere(study):
    in_token_mix = mix()[0] | {"mix_setup": "storage:token"}
    found = study([*mix(), *mix(mix_id="def456"), row(load="users", **AES), in_token_mix])
    assert [len(point.rows) for point in found.results.points] == [1] * 8
    lines = records(results_csv(found.results.points))
    assert [(line["mix_id"], line["weight"]) for line in lines[:3]] == [
        ("abc123", "9"), ("abc123", "1"), ("abc123", "")]


def test_a_mix_shows_its_parts_latency_and_never_their_speed(content):
    report = content([each for source in ("openssl", "hsm") for users in (1, 8) for each in mix(
        source, users, aes_us=1000 * users, part_slo=["p50:1s"])], slo="p90:5ms")
    (table,) = report.tables("Parts of a mix")
    assert table.title == LABEL
    assert [[cell.text for cell in line[:2] + line[-1:]] for line in table.bands[1].rows] == [
        ["aes-gcm decrypt, 256-bit, 32 B", "90%", "not met"],
        ["rsa-pss sign, 4096-bit, 32 B", "10%", "met"], ["the whole mix", "", "not met"]]
    assert [len(chart.lines) for chart in report.charts("p99 latency of each part")] == [2, 2]
    assert {band.title for title in ("Summary", "Capacity") for table in report.tables(title)
            for band in table.bands} == {LABEL}
    assert [table.title for table in report.tables("Sustained load")] == [LABEL]


def test_a_visit_shows_its_steps_and_only_the_whole_is_judged(content):
    report = content(visit(), slo="p90:50ms")
    assert [(line["Step"].text, line["Share of the time"].text)
            for line in report.rows("Steps of a request")] == [
        ("open", "10.0%"), ("login", "80.0%"), ("operate", "10.0%"), ("the whole request", "")]
    assert len(report.rows("Capacity")) == len(report.rows("Summary")) == 1


def test_wrong_bytes_in_one_part_spoil_the_mix_and_not_the_other_algorithm(content):
    reason = "in its part aes-gcm/decrypt: wrong bytes: the tag"
    report = content(results(
        [row(load="users", **RSA)], capacities=[sized(), capacity(5, **RSA)],
        failed=[absence(reason, **WHOLE, mix_id="abc123") | listed(),
                absence("withdrawn after wrong bytes: the tag", **RSA, mix_id="abc123")]))
    assert [text.split(",")[0] for text in report.alerts if "wrong bytes" in text] == [
        "hsm gave wrong bytes for aes-gcm"]
    assert [line["Capacity"].text for line in report.rows("Capacity")] == ["not met", "5.00/s"]
    assert "No load was shown" in report.sections["Capacity"][-1].entries[0]


def test_new_settings_are_named_and_large_payloads_show_their_bytes(content, study):
    document = results([row(rate=2, payload_bytes=2**30, chunk_bytes=65536, keys=5000,
                            key_choice="zipf", api="message")])
    document["context"]["sources"][0]["start_up_us"] = {"initialize": 900, "login": 6000}
    ((series, work, _),) = (point.case for point in study(document).results.points)
    assert (series_label(series), work_label(work)) == (
        "hsm, message API", "aes-gcm encrypt, 256-bit, 1 GiB, chunks of 64 KiB, 5,000 keys, zipf")
    report = content(document)
    assert report.rows("Summary")[0]["Peak throughput"].note.startswith("2.15 GB/s")
    assert ["Start-up", "initialize 900 µs, login 6.00 ms"] in [
        [cell.text for cell in line]
        for line in report.tables("How it was measured")[0].bands[1].rows]


@pytest.mark.parametrize("base, new, regressed", [
    (mix(), mix(rate=500), [("mix", "items_per_second")]),
    (mix(), mix(rsa_us=40000), [("rsa-pss", "latency_p90_us")]),
    (visit(), visit(rate=50, login_us=9000),
     [("visit", "latency_p90_us"), ("visit,", "items_per_second")]),
    ([row(), row(keys=9)], [row(), row(rate=1, api="message"), row(rate=1, keys=10)], []),
], ids=["slower-mix", "slower-part", "slower-visit", "other-api-or-keys"])
def test_what_compare_gates(run, save, base, new, regressed):
    done = run("compare", save(base, "base.json"), save(new, "new.json"))
    found = [line.split() for line in done.out.splitlines() if line.endswith("REGRESSION")]
    assert [(words[0], next(word for word in words if "_" in word)) for words in found] == regressed
    assert done.status == (3 if regressed else 0)


def searched(loads, **own):
    """The signatures take 10 ms for each user, and the lightest load is the answer."""
    rows = [each | {"search": "confirm"} for users in loads
            for each in mix(users=users, rate=1000 * users, rsa_us=10000 * users, **own)]
    return results(rows, capacities=[sized(
        **listed(**own), searched=True, slo="p90:25ms", items_per_second=1000 * loads[0],
        max_concurrency=loads[0])])


def test_the_chart_and_the_tables_show_the_part_that_limits(content):
    report = content(searched([1, 4]))
    (chart,) = report.charts("p90 latency against throughput")
    (line,) = chart.lines
    assert line.label == "hsm: rsa-pss sign" and line.ringed == line.points[0]
    assert line.points[0][1] < chart.limit[0] < line.points[1][1]
    for title in ("Parts of a mix", "Sustained load"):
        assert report.rows(title)[-1]["p90 ≤ 25 ms"].note.startswith("in rsa-pss sign, whose p90")
    assert ", 1 user. At the largest load" in report.charts("Latency by percentile")[0].subtitle


def test_a_part_with_its_own_limit_is_drawn_against_that(content):
    report = content(searched([1, 4], part_slo=["p50:30ms"]))
    assert [(chart.lines[0].label, chart.limit[0]) for percentile in ("p90", "p50")
            for chart in report.charts(f"{percentile} latency against throughput")] == [
        ("hsm: aes-gcm decrypt", 25000), ("hsm: rsa-pss sign", 30000)]


def test_a_long_subtitle_keeps_its_end(study):
    found = study(searched([1, 4]))
    chart = next(build_document(found).charts())
    chart.subtitle = "A long name. " * 20 + "Caution"
    assert b"Caution" in Painter(found.results).draw(chart).svg


def test_a_mix_is_spelled_out_once_and_failed_trials_stay_out_of_the_summary(study):
    document = searched([1, 4])
    document["benchmarks"][-1] |= timeline() | {"level_changes": [level_change()]}
    made = build_document(study(document))
    page = markdown_page(made, dict.fromkeys(made.charts(), ""))
    assert DEFINITION in page and page.count("90% aes-gcm decrypt") == 1
    assert "Lasting changes" not in page and "Changes of level" in page


def test_parts_count_as_their_whole_among_the_warnings(content):
    aes, rsa, whole = mix()
    report = content([aes | warning("drift"), rsa | warning("drift"), whole | warning("overdue")])
    assert report.trust[0].startswith("Speed changed during 1 case (†) on hsm")


def test_two_searches_compare_by_their_answers_and_units(run, save):
    done = run("compare", save(searched([2, 4]), "a.json"), save(searched([1, 3]), "b.json"))
    assert done.status == 3 and "Only in" not in done.out and DEFINITION in done.out
    assert "needed 3 units and now needs 5 units" in done.out


def test_a_one_sided_mix_is_listed_without_its_parts(run, save):
    done = run("compare", save(mix() + mix(users=2), "a.json"), save(mix(), "b.json"))
    assert "Only in BASE:\n  hsm: mix abc123, 2 users\n\n" in done.out


@pytest.mark.parametrize("document, key", [
    (results(mix(weight=0)), "weight"), (results(mix(part_slo=["soon"])), "part_slo"),
    (results(mix(), capacities=[sized(headroom=1)]), "headroom")])
def test_a_bad_field_is_named(run, save, document, key):
    path = save(document)
    done = run("compare", path, path)
    assert done.status == 2 and key in done.err
