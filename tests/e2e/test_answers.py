"""A run, `summary` and the report give one answer, and only the report needs Python."""

import html
import json

import pytest

from cases import BRIEF, ONE_TASK

OUT = "--out=results.json"
BURSTS = (*ONE_TASK, *BRIEF, "--concurrency=1,4")


@pytest.mark.parametrize("flags, kind", [
    (["openssl", "softhsm", *BURSTS], "speed"), (["null", *BURSTS], "peak"),
    (["null", *BURSTS, "--load=users", "--slo=p50:10s", "--required_rate=5"], "capacity"),
])
def test_the_console_the_file_and_the_report_have_the_same_words(p11bench, flags, kind):
    run = p11bench(*flags, OUT)
    answers = run.results["answers"]
    assert kind in [answer["kind"] for answer in answers]
    summary = p11bench("summary", "results.json")
    report = p11bench("report", "results.json", "--out=report")
    assert report.stderr.splitlines() == [answer["text"] for answer in answers]
    page = html.unescape((p11bench.folder / "report" / "index.html").read_text())
    for answer in answers:
        for text in (answer["text"], *answer.get("details", [])):
            assert text in run.stdout and text in summary.stdout and text in page


def test_only_the_report_needs_python(p11bench):
    p11bench("null", *BURSTS, OUT)
    without = {"env": {"PATH": "/nowhere", "P11BENCH_PYTHON": "/nowhere/python3"}}
    assert "null sustains" in p11bench("summary", "results.json", **without).stdout
    assert " at a threshold of 5%: " in p11bench("compare", *["results.json"] * 2, **without).stdout
    report = p11bench("report", "results.json", "--out=report", **without)
    assert report.status == 1 and "P11BENCH_PYTHON" in report.stderr
    assert not (p11bench.folder / "report").exists()


def test_the_rows_that_only_a_killed_run_s_journal_has_are_read(p11bench):
    journal = p11bench.folder / "results.json.journal"
    run = p11bench.start("null", *ONE_TASK, "--duration=1ms", "--warmup=0", OUT,
                         f"--concurrency={','.join(map(str, range(1, 901)))}")
    run.wait_until(lambda: run.results() and len(run.results()["benchmarks"]) > 256
                   and journal.read_text().count("\n") > 5)
    run.kill_all()
    run.wait()
    before = journal.read_bytes()
    lines = before.decode().split("\n")[:-1]
    saved = run.results()["benchmarks"] + [json.loads(line)["benchmarks"][0] for line in lines]

    summary = p11bench("summary", "results.json", "--out=whole.json")
    rows = summary.results["benchmarks"]
    assert len(rows) > 256
    assert [row["name"] for row in rows] == list(dict.fromkeys(row["name"] for row in saved))
    assert "Partial results" in summary.stdout and journal.read_bytes() == before
    assert p11bench("report", "results.json", "--out=report").status == 0
    assert (p11bench.folder / "report" / "results.csv").read_text().count("\n") == 1 + len(rows)


@pytest.mark.parametrize("flag, is_allowed", [
    ("--plan=plan.toml", True), ("--allow_busy_client", True),
    ("--allow_busy_client=false", False)])
def test_the_note_on_a_busy_client_follows_the_setting_and_not_the_command(p11bench, flag,
                                                                           is_allowed):
    (p11bench.folder / "plan.toml").write_text("allow_busy_client = true\n")
    results = p11bench("null", *BURSTS, flag, OUT).results
    assert results["context"].get("allow_busy_client", False) == is_allowed
    assert ("--allow_busy_client was given" in p11bench("summary", "results.json").stdout
            ) == is_allowed


def test_a_device_that_breaks_stop_if_is_now_failing(p11bench, fake_hsm):
    hsm = fake_hsm("delay=1ms")
    command = (f"hsm={hsm.uri()}", *ONE_TASK, "--load=users", "--concurrency=2",
               "--stop_if=errors:1%")
    assert p11bench(*command, "--duration=200ms", "--out=base.json").status == 0
    hsm.configure("delay=1ms;fault=C_Encrypt:CKR_DEVICE_ERROR:after=30:every=2")
    assert p11bench(*command, "--duration=60s", "--out=new.json").status == 1
    gate = p11bench("compare", "base.json", "new.json")
    assert gate.status == 3 and " 1 now failing" in gate.stdout
