"""What was measured survives Ctrl-C, a kill and a full disk, and --resume does the rest."""

import json
import os
import signal

import pytest

from processes import has_ended, wait_until
from quick_runs import cases, measured, rows

OUT = "--out=results.json"


def start_stuck_in_second_case(p11bench, hsm):
    run = p11bench.start(hsm.uri(), *cases(), OUT)
    run.wait_until(lambda: hsm.count("faults_fired"))
    return run


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 130), (signal.SIGTERM, 143),
                                          (signal.SIGKILL, -signal.SIGKILL)])
def test_stopped_run_keeps_its_rows_and_resumes(p11bench, fake_hsm, stop, status):
    hsm = fake_hsm("fault=C_Decrypt:hang:once")
    run = start_stuck_in_second_case(p11bench, hsm)
    runner, = run.children()
    run.process.send_signal(stop)
    stopped = run.wait()
    assert (stopped.status, stopped.results["context"]["complete"]) == (status, False)
    assert (list(rows(stopped)), stopped.results["failed"]) == (["aes-gcm/encrypt"], [])

    encryptions = hsm.count("C_Encrypt")
    resumed = measured(p11bench(hsm.uri(), *cases(), OUT, "--resume"))
    assert list(resumed) == ["aes-gcm/encrypt", "aes-gcm/decrypt"]
    assert resumed["aes-gcm/encrypt"] == rows(stopped)["aes-gcm/encrypt"]
    assert hsm.count("C_Encrypt") == encryptions + 1  # To find the IV style.
    wait_until(lambda: has_ended(runner))


@pytest.mark.parametrize("load", [["--load=burst"], ["--load=users", "--think=1h"],
                                  ["--load=rate", "--rate=1"]], ids=["burst", "users", "rate"])
def test_case_cut_short_gives_no_row(p11bench, load):
    run = p11bench.start("softhsm", *cases(duration="1h"), *load)
    run.wait_until(run.results)
    os.killpg(run.process.pid, signal.SIGINT)
    outcome = run.wait()
    assert (outcome.status, rows(outcome), outcome.results["failed"]) == (130, {}, [])
    assert "--resume" in outcome.stdout
    assert list(p11bench.temporary_folder.iterdir()) == []


def test_killed_supervisor_leaves_no_runner_and_no_throwaway_token(p11bench):
    run = p11bench.start("openssl", "softhsm", *cases(duration="1h"))
    run.wait_until(run.results)
    runners = run.children()
    assert len(runners) == 2
    run.process.kill()
    wait_until(lambda: all(map(has_ended, runners)))
    assert list(p11bench.temporary_folder.iterdir()) == []


def test_resume_tries_failed_cases_again(p11bench, fake_hsm):
    command = (fake_hsm("fault=C_Decrypt:crash:once").uri(), *cases(), OUT)
    assert p11bench(*command).status == 1
    assert len(measured(p11bench(*command, "--resume"))) == 2


@pytest.mark.parametrize("before, after, flags, complaint", [
    ("serial=1", "serial=1", ["--payload=32"], "another plan"),
    ("serial=1", "serial=2", [], "another token"),
    ("personality=luna-ha", "personality=luna", [], "another token"),
])
def test_resume_refuses_another_plan_or_token(p11bench, fake_hsm, before, after, flags, complaint):
    hsm = fake_hsm(before)
    first = p11bench(hsm.uri(), *cases(), OUT)
    hsm.configure(after)
    second = p11bench(hsm.uri(), *cases(), *flags, OUT, "--resume")
    assert (second.status, second.results) == (2, first.results)
    assert complaint in second.stderr
    assert hsm.count("C_Login") == 1


def test_resume_takes_the_serials_that_change(p11bench, fake_hsm):
    hsm = fake_hsm("personality=luna-ha")
    command = ("softhsm", hsm.uri(), *cases(), OUT)
    first = p11bench(*command)
    hsm.configure("personality=luna-ha;serial=2")
    second = p11bench(*command, "--resume")
    assert (second.status, second.results["benchmarks"]) == (0, first.results["benchmarks"])


def test_full_disk_keeps_the_last_good_file(p11bench):
    command = ("null", *cases(concurrency=",".join(map(str, range(1, 11)))), OUT)
    full = p11bench(*command, launcher=["prlimit", "--fsize=12000"])
    assert full.status == 1
    assert "last good version" in full.stderr
    assert 0 < len(full.results["benchmarks"]) < 20
    assert not full.results["context"]["complete"]
    assert [path.name for path in p11bench.folder.iterdir()] == ["results.json"]
    assert len(p11bench(*command, "--resume").results["benchmarks"]) == 20


def test_results_go_elsewhere_when_their_folder_is_lost(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:hang:once")
    run = start_stuck_in_second_case(p11bench, hsm)
    run.results_path.unlink()
    p11bench.folder.rmdir()
    os.kill(run.children()[0], signal.SIGKILL)
    outcome = run.wait()
    spare, = p11bench.temporary_folder.iterdir()
    assert outcome.status == 1 and str(spare) in outcome.stderr
    assert len(json.loads(spare.read_text())["benchmarks"]) == 1
