"""Services in the report: against the HSM behind them, and in batches."""

from p11bench_report.page.document import Bullets
from synthetic import results, row, users_row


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


def test_the_summary_opens_with_what_the_service_adds(content):
    document = with_service(
        [users_row("hsm", 1000, users, key_storage="token") for users in (1, 10, 50)]
        + [users_row("proxy", 5000, users, extra={"reconnections": 1, "checked_outputs": 5})
           for users in (1, 10, 50)])
    report = content(document)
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
