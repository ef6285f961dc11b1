"""The default run and its outputs: console, results file and Google Benchmark's flags."""

import contextlib
import csv
import itertools
import json
import os
import pathlib
import pty
import shutil
import subprocess
import sys
import tempfile

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, values

SMALL = (*ONE_TASK, *BRIEF, "--concurrency=1,4")
STEM = "aes-gcm/encrypt/bits:256/bytes:64/burst"
COMPARE = pathlib.Path("/usr/share/benchmark/compare.py")


def test_the_default_is_96_cases_on_each_of_two_sources(p11bench):
    tasks = [f"aes-gcm/{operation}/bits:{bits}/bytes:64"
             for operation in ("encrypt", "decrypt") for bits in (128, 256)]
    tasks += [f"{work}/bits:{bits}/bytes:32" for bits in (2048, 4096) for work in (
        "rsa-oaep/encrypt", "rsa-oaep/decrypt", "rsa-pkcs1/encrypt", "rsa-pkcs1/decrypt",
        "rsa-aes-wrap/wrap", "rsa-aes-wrap/unwrap")]
    assert sorted(listed(p11bench)) == sorted(
        f"{source}/{task}/burst:{size}" for source, task, size in
        itertools.product(("openssl", "softhsm"), tasks, (1, 10, 50, 100, 500, 1000)))


def test_a_small_matrix_is_verified_and_compared(p11bench):
    outcome = p11bench("--key_bits=128,2048", "--concurrency=1,10", *BRIEF)
    rows = measured(outcome)
    assert len(rows) == 32 and outcome.stderr == ""
    assert set(values(rows, "source", "verified")) == {("openssl", "known-answer"),
                                                       ("softhsm", "openssl")}
    for row in rows:
        assert row["name"] in outcome.stdout
        assert row["requests"] == row["iterations"] * row["concurrency"]
        assert row["items_per_second"] == pytest.approx(
            row["concurrency"] / row["real_time"] * 1e6)
        assert row["latency_min_us"] <= row["latency_mean_us"] <= row["latency_max_us"]
    (hash_name,) = {row["variant"]["oaep_hash"] for row in rows if row["algorithm"] == "rsa-oaep"}
    assert outcome.results["context"]["oaep_hash"] == hash_name
    assert f"({hash_name}) on every source" in outcome.stdout
    assert outcome.stdout.index("Estimated length") < outcome.stdout.index(rows[0]["name"])
    assert "softhsm against openssl (ranges are 95% intervals)" in outcome.stdout
    assert list(p11bench.temporary_folder.iterdir()) == list(p11bench.home.iterdir()) == []


def test_a_large_burst_completes(p11bench):
    rows = measured(p11bench(*ONE_TASK, *BRIEF, "--concurrency=1000"))
    assert [row["requests"] % 1000 for row in rows] == [0, 0]
    assert rows[1]["workers"] == 1000


def test_the_results_file_is_named_for_the_time(p11bench):
    outcome = p11bench("null", *SMALL, add_out=False)
    (path,) = p11bench.folder.iterdir()
    assert path.match("p11bench-????????T??????Z.json") and path.name in outcome.stdout


def test_filter_and_list_use_the_rows_names(p11bench):
    flags = ("openssl", "null", *SMALL)
    assert listed(p11bench, *flags, "--benchmark_filter=-^null") == [
        f"openssl/{STEM}:1", f"openssl/{STEM}:4"]
    rows = measured(p11bench(*flags, "--benchmark_filter=burst:4$"))
    assert values(rows, "name") == [f"openssl/{STEM}:4", f"null/{STEM}:4"]


def test_google_benchmarks_flags_keep_their_meaning(p11bench):
    (p11bench.folder / "old.json").write_text("replaced without asking")
    outcome = p11bench(
        "null", *ONE_TASK, "--concurrency=2", "--benchmark_min_time=0.02",
        "--benchmark_repetitions=2", "--benchmark_out=old.json", "--benchmark_format=json",
        "--benchmark_context=site=lab,rack=4")
    assert values(measured(outcome), "repetition_index") == [0, 1]
    assert json.loads(outcome.stdout) == outcome.results
    assert values([outcome.results["context"]], "site", "rack") == [("lab", "4")]


def test_csv_goes_to_standard_output_or_the_file(p11bench):
    outcome = p11bench("null", *SMALL, "--benchmark_format=csv", "--benchmark_out=out.csv",
                       "--benchmark_out_format=csv")
    assert outcome.stdout == (p11bench.folder / "out.csv").read_text()
    assert values(csv.DictReader(outcome.stdout.splitlines()), "name") == [
        f"null/{STEM}:1", f"null/{STEM}:4"]


@pytest.mark.skipif(not COMPARE.exists(), reason="Google Benchmark's compare.py is not installed")
def test_google_benchmarks_compare_reads_the_file(p11bench):
    for name in ("a.json", "b.json"):
        measured(p11bench("null", *SMALL, "--repetitions=2", f"--out={name}"))
    done = subprocess.run(
        [sys.executable, COMPARE, "--no-color", "benchmarks", "a.json", "b.json"],
        cwd=p11bench.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"null/{STEM}:4_mean" in done.stdout and "OVERALL_GEOMEAN" in done.stdout


def test_progress_shows_only_on_a_terminal(p11bench):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal:
        with open(theirs, "wb"):
            outcome = p11bench("null", *SMALL,
                               launcher=("sh", "-c", f'exec "$@" 2>{os.ttyname(theirs)}', "sh"))
        shown = b""
        # A terminal that nobody holds ends with an error.
        with contextlib.suppress(OSError):
            while block := terminal.read(4096):
                shown += block
    assert len(measured(outcome)) == 2
    assert b"%] about" in shown and b" left: null/" in shown
    assert "\r" not in outcome.stdout + p11bench("null", *SMALL).stderr


@pytest.mark.skipif(os.getuid() != 0, reason="every other test already runs without root")
def test_softhsm_needs_no_root(p11bench):
    nobody = 65534
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, nobody, nobody)
        done = subprocess.run(
            [shutil.copy(p11bench.binary, folder), "softhsm", *SMALL, "--json"], cwd=folder,
            env={}, user=nobody, group=nobody, extra_groups=[], capture_output=True, text=True)
    if done.returncode == 127:
        pytest.skip(f"this build's libraries are out of other users' reach: {done.stderr}")
    assert done.returncode == 0, done.stderr
    assert values(json.loads(done.stdout)["benchmarks"], "verified") == ["openssl"] * 2


def test_a_failure_outside_any_case_reaches_the_report(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("fault=C_Finalize:crash").uri(), *SMALL, "--out=crash.json")
    assert len(measured(outcome, status=1)) == 2
    (failure,) = outcome.results["failed"]
    assert (failure["cause"], failure["call"]) == ("lost", "C_Finalize")
    assert set(failure) == {"name", "source", "reason", "cause", "call"}
    assert p11bench("report", "crash.json", "--out=report").status == 0
    assert "failed outside any case" in (p11bench.folder / "report" / "report.md").read_text()
    assert failure["reason"] in p11bench("compare", "crash.json", "crash.json").stdout
