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
    journal = (p11bench.folder / "results.json.journal").read_text().splitlines()
    kept = full.results["benchmarks"] + [json.loads(line)["benchmarks"][0] for line in journal]
    resumed = p11bench(*command, "--resume").results["benchmarks"]
    assert journal and resumed[:len(kept)] == kept and len(resumed) == 20
    assert [path.name for path in p11bench.folder.iterdir()] == ["results.json"]


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_second_run_on_one_file_is_refused(p11bench, flag):
    command = ("null", *cases(duration="1h"), OUT)
    run = p11bench.start(*command)
    run.wait_until(run.results)
    second = p11bench(*command, flag)
    assert second.status == 2 and "another run is writing 'results.json'" in second.stderr


def test_runs_that_start_together_get_a_file_each(p11bench):
    runs = [p11bench.start("null", *cases(), add_out=False) for _ in range(3)]
    assert [run.wait().status for run in runs] == [0] * 3
    assert len(list(p11bench.folder.iterdir())) == 3


@pytest.mark.parametrize("flags, count", [
    (["--key_bits=128,256", f"--payload={','.join(map(str, range(1, 961)))}"], 3840),
    (["--key_bits=256", "--operations=encrypt", "--repetitions=1000"], 1005),
], ids=["cases", "repetitions"])
def test_a_huge_run_is_not_rewritten_after_every_case(p11bench, flags, count):
    run = p11bench.start("null", "--algorithms=aes-gcm", "--benchmark_min_time=1x",
                         "--warmup=0", "--concurrency=1", *flags)
    # Its counts can be read until it is reaped.
    wait_until(lambda: has_ended(run.process.pid))
    counts = dict(line.split(": ") for line in open(f"/proc/{run.process.pid}/io"))
    assert len(run.wait().results["benchmarks"]) == count
    assert int(counts["wchar"]) < 200e6


def test_results_go_elsewhere_when_their_folder_is_lost(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:hang:once")
    run = start_stuck_in_second_case(p11bench, hsm)
    run.results_path.unlink()
    run.results_path.with_suffix(".json.journal").unlink()
    p11bench.folder.rmdir()
    os.kill(run.children()[0], signal.SIGKILL)
    outcome = run.wait()
    spare, = p11bench.temporary_folder.iterdir()
    assert outcome.status == 1 and str(spare) in outcome.stderr
    assert len(json.loads(spare.read_text())["benchmarks"]) == 1


@pytest.mark.parametrize("flag", ["--interleave=off", "--allow_busy_client"])
def test_resume_refuses_another_way_to_measure(p11bench, flag):
    command = ("null", "openssl", *cases(), OUT, "--overwrite")
    for first, second in (([flag], []), ([], [flag])):
        measured_once = p11bench(*command, *first)
        refused = p11bench(*command[:-1], *second, "--resume")
        assert refused.status == 2 and flag[2:] in refused.stderr
        assert refused.results == measured_once.results
        assert p11bench(*command[:-1], *first, "--resume").status == 0


def test_a_resume_that_is_refused_keeps_the_journals_rows(p11bench, fake_hsm):
    hsm = fake_hsm()
    command = (hsm.uri(), *cases(concurrency=",".join(map(str, range(1, 141)))), OUT)
    journal = p11bench.folder / "results.json.journal"

    def rows_on_disk():
        lines = journal.read_text().splitlines() if journal.exists() else []
        return len(run.results()["benchmarks"]) + len(lines)

    full = ["prlimit", "--fsize=20000"]
    run = p11bench.start(*command, launcher=full)
    run.wait()
    kept = rows_on_disk()
    assert kept > len(run.results()["benchmarks"])
    hsm.configure("engines=1;delay=20ms")
    assert p11bench(*command, "--resume", "--time_budget=10s").status == 2
    assert hsm.count("logins_good") == 2 and rows_on_disk() == kept
