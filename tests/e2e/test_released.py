"""What commit 6b5a2fe offered keeps working. tests/data/released has the files that it wrote."""

import csv
import hashlib
import json
import pathlib
import shlex

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, values

RELEASED = pathlib.Path(__file__).parents[1] / "data" / "released"
# Each run, with the exit status that it had.
RUNS = {"burst": 0, "users": 3, "rate": 0, "search": 0, "repetitions": 0, "lifecycle": 0}
# Whether these are present depends on the number of requests, or on the machine.
MAY_BE_ABSENT = ("_p50_us", "_p90_us", "_p95_us", "_p99_us", "_p999_us", "governor",
                 "workers_limited_by", "note")
SAMPLE_VALUES = {
    "algorithms": "aes-gcm", "operations": "encrypt", "key_bits": "256", "parameter_sets": "P-256",
    "oaep_hash": "sha1", "key_storage": "token", "key_lookup": "per-request", "load": "users",
    "arrivals": "poisson", "slo": "p90:1s", "suite": "matrix", "print_suite": "xks",
    "plan": RELEASED / "every-key.toml", "workloads": "gcm", "benchmark_filter": "gcm",
    "FORMAT": "csv", "KEY=VALUE,...": "a=b", "FILE": "file.json", "TIME": "1s", "TIMES": "1ms,2ms",
    "SECONDS": "0.5", "SIZES": "16,1KiB", "LIST": "1,2", "N": "2", "RATE": "10",
}


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def command_of(document):
    return shlex.split(document["context"]["command"])[1:]


def measured_rows(document):
    return [row for row in document["benchmarks"] if row["run_type"] == "iteration"]


def lost_fields(old, new):
    """The fields of `old` that `new` lacks, or has with another type."""
    def kind(value):
        return float if type(value) is int else type(value)
    return [key for key, value in old.items()
            if (kind(new[key]) != kind(value) if key in new else not key.endswith(MAY_BE_ABSENT))]


@pytest.mark.parametrize("name", [*RUNS, "mpi", "interrupted"])
def test_report_and_compare_read_the_whole_file(p11bench, name):
    path, document = RELEASED / f"{name}.json", released(name)
    assert p11bench("report", path, "--out=report").status == 0
    rows, capacities = (list(csv.DictReader((p11bench.folder / "report" / table).open()))
                        for table in ("results.csv", "capacity.csv"))
    assert sorted((row["name"], float(row["items_per_second"]), float(row["real_time"]))
                  for row in rows) == sorted(
        values(measured_rows(document), "name", "items_per_second", "real_time"))
    assert values(capacities, "slo", "limited_by") == values(
        document["capacity"], "slo", "limited_by")
    page = (p11bench.folder / "report" / "report.md").read_text().replace("\\", "")
    assert [entry for entry in document["skipped"] if entry["reason"] not in page] == []

    compared = p11bench("compare", path, path, "--metrics=real_time")
    cases = {row["name"] for row in measured_rows(document) if row.get("search") != "step"}
    assert compared.status == 0 and compared.stdout.count(" real_time ") == len(cases)


@pytest.mark.parametrize("name, status", RUNS.items())
def test_the_same_command_gives_the_same_names_fields_and_status(p11bench, name, status):
    old = released(name)
    outcome = p11bench(*command_of(old))
    measured(outcome, status)
    new = outcome.results
    assert new["context"]["plan_digest"] == old["context"]["plan_digest"]
    # Google Benchmark's own keys, which come before these, follow its version.
    ours = dict(list(old["context"].items())[list(old["context"]).index("p11bench_version"):])
    assert lost_fields(ours, new["context"]) == []
    pairs = list(zip(old["context"]["sources"], new["context"]["sources"], strict=True))
    for section in ("benchmarks", "skipped", "failed", "capacity"):
        pairs += zip(old[section], new[section], strict=True)
    for before, after in pairs:
        assert (after["name"], lost_fields(before, after)) == (before["name"], [])


@pytest.mark.parametrize("sort_keys", [False, True])
def test_resume_finishes_the_interrupted_run(p11bench, sort_keys):
    old = released("interrupted")
    this_machine = p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1").results["context"]
    old["context"]["cpu_model"] = this_machine["cpu_model"]
    (p11bench.folder / "interrupted.json").write_text(json.dumps(old, sort_keys=sort_keys))
    outcome = p11bench(*command_of(old), "--resume")
    assert len(measured_rows(old)) < len(measured(outcome)) == 8
    rows = outcome.results["benchmarks"]
    assert rows[:len(old["benchmarks"])] == old["benchmarks"]
    assert len(rows) == 8 + 4 * 5 and len(outcome.results["capacity"]) == 2
    assert outcome.results["context"] == old["context"] | {"complete": True}


@pytest.mark.parametrize("plan", ["every-key", "every-option"])
def test_a_plan_lists_the_same_cases(p11bench, plan):
    names = (RELEASED / f"{plan}.names").read_text().splitlines()
    assert listed(p11bench, f"--plan={RELEASED / plan}.toml") == names


def test_the_plan_with_every_key_runs(p11bench):
    outcome = p11bench(f"--plan={RELEASED / 'every-key.toml'}", add_out=False)
    results = json.loads((p11bench.folder / "every-key.json").read_text())
    assert (outcome.status, results["failed"], results["skipped"]) == (0, [], [])
    assert values([results["context"]], "site", "rack") == [("lab", "4")]
    assert values(results["capacity"], "required_rate_met") == [True, True]


def test_each_suite_lists_the_same_cases(p11bench):
    for suite, digest in map(str.split, (RELEASED / "suites.txt").read_text().splitlines()):
        names = "".join(name + "\n" for name in listed(p11bench, f"--suite={suite}"))
        assert hashlib.sha256(names.encode()).hexdigest().startswith(digest), suite


def test_every_flag_is_taken_and_in_the_help(p11bench):
    help_text = p11bench("--help-all").stdout
    needs = {"--search": ["--slo=p90:1s"], "--workloads": [f"--plan={SAMPLE_VALUES['plan']}"]}
    for line in (RELEASED / "flags.txt").read_text().splitlines():
        flag, _, hint = line.partition("=")
        value = SAMPLE_VALUES.get(flag[2:]) or SAMPLE_VALUES.get(hint)
        assert f"\n  {flag}" in help_text
        assert listed(p11bench, "null", f"{flag}={value}" if hint else flag, *needs.get(flag, []))


@pytest.mark.parametrize("spelling", [
    "--key-bits=128", "--KEY_BITS 128", "-key_bits=128", "--key_bits=256 --key_bits=128",
    "--key_bits=128 --nosearch", "--key_bits=128 --no-search", "--key_bits=128 --search=false",
    "--benchmark_filter -bits:256", "--benchmark_filter= --key_bits=128", "--key_bits=128 --json",
])
def test_every_way_to_write_a_flag(p11bench, spelling):
    assert listed(p11bench, "--algorithms=aes-ecb", "--operations=encrypt", "--concurrency=1",
                  *spelling.split(), "null") == ["null/aes-ecb/encrypt/bits:128/bytes:64/burst:1"]


def test_probe_has_the_same_fields(p11bench):
    (old,) = released("probe")["sources"]
    (new,) = p11bench("probe", "softhsm", "--algorithms=rsa-oaep", "--operations=encrypt",
                      "--key_bits=2048", "--out=probe.json").results["sources"]
    for before, after in zip([old, *old["algorithms"]], [new, *new["algorithms"]], strict=True):
        assert (after["name"], lost_fields(before, after)) == (before["name"], [])
