"""Services in the report: against the HSM behind them, and in batches."""

import pytest

from p11bench_report.page.document import Bullets
from synthetic import peak_run, results, row, saturation, users_row


def with_service(rows):
    document = results(rows)
    for entry in rows:
        if entry["source"] == "proxy":
            del entry["key_storage"], entry["key_lookup"]
    for source in document["context"]["sources"]:
        if source["name"] == "proxy":
            del source["hardware"]
            source |= {"kind": "xks", "service": True, "tls_version": "TLSv1.3"}
    return document


def pair(service_peak=800, caller_us=1000):
    """An HSM that sustains 4,000 a second, whose direct caller takes 1 ms alone."""
    token = {"key_storage": "token"}
    together = [peak_run("hsm", "beside", 1, 1e6 / caller_us, {"beside": "proxy"}, **token),
                peak_run("proxy", "beside", 16, service_peak, {"beside": "hsm"})
                ] if caller_us else []
    return with_service([
        *(users_row("hsm", 1000, users, **token) for users in (1, 10, 50)),
        *(users_row("proxy", 4e6 / service_peak, users,
                    extra={"reconnections": 1, "checked_outputs": 5}) for users in (1, 10, 50)),
        *saturation("hsm", 4000, **token), *saturation("proxy", service_peak), *together])


@pytest.mark.parametrize("document, headline, waits", [
    (pair(3900, 8000), "The HSM is the bottleneck: proxy keeps hsm full.", True),
    (pair(caller_us=None), "It is not known whether proxy or hsm gives out first.", False)])
def test_only_a_direct_caller_tells_which_gives_out_first(content, document, headline, waits):
    report = content(document)
    assert report.headlines[0] == headline
    assert ("waits 1.0 ms alone, and 8.1 ms while" in report.details[0]) == waits


def test_a_burst_is_not_drawn_as_the_least_that_a_service_carries(content):
    report = content(with_service([row("proxy", 1900), row("hsm", 1000), *saturation("hsm", 4000)]))
    assert [(dot.series.source.name, dot.value) for dot in report.chart.dots] == [("hsm", 4000)]
    assert "proxy carries at least" not in report.details[0]


def test_the_summary_opens_with_what_the_service_adds(content):
    report = content(pair())
    assert report.headlines[0] == "The service is the bottleneck: proxy gives out before hsm does."
    lead, _, summary = report.details[0].partition(": ")
    assert lead == "For aes-gcm encrypt (256-bit), with token keys on the HSM"
    assert summary.startswith("At 1 user, proxy adds about 4 ms")
    assert report.sections["The service or the HSM"][1] == Bullets(
        "proxy against hsm, token keys", [f"aes-gcm encrypt, 256-bit, 64 B: {summary}"])
    assert "in-memory" not in repr(report.sections["Summary"])
    facts = {name.text: value.text for table in report.tables("How it was measured")
             for band in table.bands for name, value in band.rows}
    assert (facts["TLS version"], facts["Reconnections"]) == ("TLSv1.3", "3")


def test_batches_stand_beside_as_many_requests_at_once(content, run, save, read_csv, tmp_path):
    document = with_service([
        row("proxy", 1000, workload="batch"), row("proxy", 500, workload="batch", batch=10),
        row("proxy", 1000, workload="burst"), row("proxy", 2000, workload="burst", concurrency=10)])
    report = content(document)
    assert [{heading: cell.text for heading, cell in each.items()}
            for each in report.rows("Batches")] == [
        {"Items": "1", "proxy, in one request": "1.00 ms", "proxy, a request each": "1.00 ms"},
        {"Items": "10", "proxy, in one request": "2.00 ms", "proxy, a request each": "5.00 ms"}]
    assert report.rows("Batches")[1]["proxy, in one request"].note == "5,000/s"
    assert run("report", save(document), f"--out={tmp_path / 'out'}").status == 0
    assert [line["batch"] for line in read_csv(tmp_path / "out" / "results.csv")] == [
        "1", "10", "1", "1"]
