"""Timelines, outages, partial cases and the live view, on the real clock but by counts alone."""

import datetime
import json
import os
import pty
import re
import signal
import subprocess

import pytest

from cases import ONE_TASK, measured, refusal
from live import LIVE, LiveSteps, sums
from quick_runs import warnings_of

ENDLESS = ("--duration=1h", "--warmup=0", "--interval=100ms", LIVE)


def test_steps_add_up_for_every_part_over_several_processes(p11bench):
    before = datetime.datetime.now(datetime.timezone.utc)
    outcome = p11bench("softhsm?processes=2", "--suite=lifecycle", "--concurrency=4",
                       "--population=5", "--duration=450ms", "--interval=100ms", LIVE)
    rows = measured(outcome)
    assert len(rows) == 6
    for row in rows:
        assert sums(row) == (row["requests"], 0)
        assert [step["at_us"] for step in row["timeline"]] == [0, 1e5, 2e5, 3e5, 4e5]
        assert ("outages" in row) == (row["operation"] == "all")
    whole = rows[-1]
    told = [line for line in LiveSteps(p11bench).all() if line["name"] == whole["name"]]
    assert all(line.items() >= step.items()
               for line, step in zip(told, whole["timeline"], strict=True))
    assert told[0]["time"] == whole["started_at"]
    started = datetime.datetime.strptime(whole["started_at"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert before < started < datetime.datetime.now(datetime.timezone.utc)


def test_a_short_case_has_a_start_and_no_timeline(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--load=burst,users", "--concurrency=1",
                       "--duration=20ms", LIVE)
    assert [("started_at" in row, "timeline" in row) for row in measured(outcome)] == [
        (True, False)] * 2
    assert "--live gets no lines" in outcome.stderr


@pytest.mark.parametrize("flag, complaint", [
    ("--interval=1ms", "10ms or more"), ("--live=missing/live.jsonl", "cannot write"),
    ("--live=./results.json", "where the results go")])
def test_bad_flags_are_refused(p11bench, flag, complaint):
    outcome = p11bench("null", "--rate=10", flag, "--out=results.json")
    assert (outcome.status, outcome.results) == (2, None)
    assert complaint in outcome.stderr


def test_a_live_file_that_is_full_costs_no_result(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--rate=1000", "--duration=50ms", "--interval=10ms",
                       "--live=/dev/full")
    assert len(measured(outcome)[0]["timeline"]) == 5
    assert outcome.stderr.count("--live: cannot write") == 1


def test_ctrl_c_keeps_the_steps_and_a_freeze_under_users(p11bench, fake_hsm):
    hsm, steps = fake_hsm("delay=C_Encrypt:2ms"), LiveSteps(p11bench)
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--load=users", "--concurrency=8", *ENDLESS)
    steps.wait(run, served=True, count=12)
    hsm.set("frozen", 1)
    steps.wait(run, served=False, count=10)
    hsm.set("frozen", 0)
    steps.wait(run, served=True, count=2)
    run.process.send_signal(signal.SIGINT)
    outcome = run.wait()
    assert (outcome.status, outcome.results["benchmarks"]) == (130, [])
    partial, = outcome.results["partial"]
    assert "interrupted" in partial["reason"] and "Nothing was measured" not in outcome.stdout
    assert sums(partial) == (partial["requests"], 0)
    assert len(partial["timeline"]) == len(steps.all())
    outage = max(partial["outages"], key=lambda each: each["length_us"])
    assert outage["length_us"] >= 1e6 and outage["delayed_requests"] >= 8
    assert "Outages:" in outcome.stdout

    report = p11bench("report", run.results_path, "--out=report")
    assert report.status == 0 and (p11bench.folder / "report/outages.csv").exists()


@pytest.mark.parametrize("fault, reason", [("crash", "SIGSEGV"), ("hang", "hung in C_Encrypt")])
def test_a_runners_death_keeps_the_steps_and_so_does_resuming(p11bench, fake_hsm, fault, reason):
    command = (fake_hsm(f"fault=C_Encrypt:{fault}:after=100:once").uri(), *ONE_TASK, "--rate=200",
               "--concurrency=1", "--warmup=0", "--duration=800ms", "--interval=100ms",
               "--timeout=1s", "--out=results.json")
    outcome = p11bench(*command)
    partial, = outcome.results["partial"]
    assert (outcome.status, len(outcome.results["failed"])) == (1, 1)
    assert reason in partial["reason"] and 0 < partial["requests"] <= 100

    resumed = p11bench(*command, "--resume")
    assert len(measured(resumed)) == 1 and resumed.results["partial"] == [partial]


def test_wrong_bytes_leave_no_partial(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("fault=C_Decrypt:corrupt:after=100").uri(), *ONE_TASK,
                       "--operations=decrypt", "--rate=200", *ENDLESS, "--reconnect")
    assert "wrong bytes" in outcome.results["failed"][0]["reason"]
    assert "partial" not in outcome.results


@pytest.mark.parametrize("settings, flags", [
    ("delay=C_DestroyObject:300ms", ("--algorithms=aes-keygen", "--operations=generate",
                                     "--load=users", "--concurrency=1")),
    ("delay=C_Encrypt:30ms", ("--rate=2", "--arrivals=poisson", "--max_rate=2")),
], ids=["upkeep", "max_rate"])
def test_our_own_waits_are_no_outage(p11bench, fake_hsm, settings, flags):
    row, = measured(p11bench(fake_hsm(settings).uri(), *ONE_TASK, *flags, "--warmup=0",
                             "--duration=2s", "--interval=1s"))
    assert row["outages"] == []


def test_a_capacity_says_that_its_run_held_an_outage(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("delay=C_Encrypt:1ms;freeze=1s/2500ms").uri(), *ONE_TASK,
                       "--load=users", "--concurrency=2", "--warmup=0", "--duration=3s",
                       "--interval=1s", "--slo=p90:1s")
    row, = outcome.results["benchmarks"]
    capacity, = outcome.results["capacity"]
    assert "outage" in warnings_of(row)
    assert capacity["outages"] == len(row["outages"]) and "outage" in capacity["note"]


def test_a_terminal_shows_the_running_load_and_a_kill_keeps_its_steps(p11bench):
    ours, theirs = pty.openpty()
    out = p11bench.folder / "results.json"
    with subprocess.Popen([p11bench.binary, "null", *ONE_TASK, "--rate=1000", "--duration=100s",
                           f"--out={out}"], stdout=theirs, stderr=theirs,
                          env={"LC_ALL": "C.UTF-8"}) as process:
        os.close(theirs)
        shown = b""
        while not (out.exists() and "partial" in json.loads(out.read_text())):
            shown += os.read(ours, 4096)
        process.kill()
    os.close(ours)
    assert re.search(r"\[ *[1-9]\d*%\].*\n.*/s, p99 .*, 0 errors.*\n +[▁-█]", shown.decode())
    assert json.loads(out.read_text())["partial"][0]["requests"] > 0


def test_search_steps_are_marked_and_tables_fit(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--added_rtt=20ms", "--search", "--slo=p50:10ms",
                       "--duration=100ms", "--allow_busy_client")
    assert re.search(r"^  null +step +1 user .* not met \(", outcome.stdout, re.MULTILINE)
    outcome = p11bench("null", "other=null", "--algorithms=rsa-aes-wrap", "--key_bits=4096",
                       "--concurrency=10,1000", "--duration=5ms")
    table = re.split("Warnings|Notes on the set-up", outcome.stdout)[0].splitlines()
    assert max(len(line) for line in table if "  " in line.strip()) <= 120


def test_live_adds_to_a_live_file_and_to_no_other(p11bench):
    command = ("null", *ONE_TASK, "--rate=100", "--duration=100ms", "--warmup=0", "--interval=50ms")
    first = p11bench(*command, LIVE)
    lines = len(LiveSteps(p11bench).all())
    assert p11bench(*command, LIVE).status == 0 and len(LiveSteps(p11bench).all()) > lines
    assert "no live file" in refusal(p11bench(*command, "--live=run-1.json"))
    assert json.loads((p11bench.folder / "run-1.json").read_text()) == first.results
