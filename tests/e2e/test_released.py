"""What each release offered keeps working. tests/data/released has the files that they wrote."""

import csv
import hashlib
import json
import pathlib
import re
import shlex
import shutil

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, values

RELEASED = pathlib.Path(__file__).parents[1] / "data" / "released"
RELEASES = ("", "92141eb/")
# Each run, with the exit status that it had.
RUNS = {"burst": 0, "users": 3, "rate": 0, "search": 0, "repetitions": 0, "lifecycle": 0,
        "92141eb/turns": 0, "92141eb/mix": 0, "92141eb/outage": 1, "92141eb/left": 1,
        "92141eb/wrong-bytes": 1}
# The fake HSM's settings, for the runs that had one.
FAULTS = {"92141eb/outage": "fault=C_Encrypt:crash:after=60:once",
          "92141eb/left": "fault=C_DestroyObject:CKR_DEVICE_ERROR",
          "92141eb/wrong-bytes": "fault=C_Sign:corrupt:after=30"}
# Whether these are present depends on the number of requests, or on the machine.
MAY_BE_ABSENT = ("_p50_us", "_p90_us", "_p95_us", "_p99_us", "_p999_us", "governor",
                 "workers_limited_by", "note", "client_busy", "no_interval", "_low", "_high",
                 "_low_us", "_high_us", "level_changes", "skew_us", "paused_us",
                 "unfinished_histogram", "latency_lower_bounds")
SAMPLE_VALUES = {
    "algorithms": "aes-gcm", "operations": "encrypt", "key_bits": "256", "parameter_sets": "P-256",
    "oaep_hash": "sha1", "key_storage": "token", "key_lookup": "per-request", "load": "users",
    "arrivals": "poisson", "slo": "p90:1s", "suite": "matrix", "print_suite": "xks",
    "plan": RELEASED / "every-key.toml", "workloads": "gcm", "benchmark_filter": "gcm",
    "FORMAT": "csv", "KEY=VALUE,...": "a=b", "FILE": "file.json", "TIME": "1s", "TIMES": "1ms,2ms",
    "SECONDS": "0.5", "SIZES": "16,1KiB", "LIST": "1,2", "N": "2", "RATE": "10",
    "mix": "1:aes-gcm/encrypt", "api": "message", "key_choice": "zipf", "interleave": "off",
    "fail_on": "required-rate", "stop_if": "errors:1%", "PERCENT": "10%", "UNIT": "ms",
    "SECONDS|Nx": "5x",
}


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def command_of(document):
    return shlex.split(document["context"]["command"])[1:]


def on_this_machine(p11bench, name):
    """A released file as --resume would find it."""
    document = released(name)
    this_machine = p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1").results["context"]
    document["context"]["cpu_model"] = this_machine["cpu_model"]
    return document


@pytest.fixture
def hsm_of(p11bench, fake_hsm, module_environment):
    """hsm_of(faults) sets up the fake HSM and the plan that the released commands name."""
    def make(faults=""):
        hsm = fake_hsm(f"serial=1;{faults}")
        module_environment["P11BENCH_PIN"] = hsm.pin
        shutil.copy(RELEASED / "92141eb" / "wrong-bytes.toml", p11bench.folder)
        return hsm
    return make


def measured_rows(document):
    return [row for row in document["benchmarks"] if row["run_type"] == "iteration"]


def lost_fields(old, new):
    """The fields of `old` that `new` lacks, or has with another type."""
    def kind(value):
        return float if type(value) is int else type(value)
    # A slow machine's calls are expected to need every session, so none is opened on demand.
    return [key for key, value in old.items()
            if (kind(new[key]) != kind(value) if key in new
                else not key.endswith(MAY_BE_ABSENT) and key != "sessions")]


@pytest.mark.parametrize("name", [*(name for name in RUNS if "wrong-bytes" not in name),
                                  "mpi", "interrupted", "92141eb/batches"])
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
def test_the_same_command_gives_the_same_names_fields_and_status(p11bench, hsm_of, name, status):
    old = released(name)
    if name in FAULTS:
        hsm_of(FAULTS[name])
    outcome = p11bench(*command_of(old))
    measured(outcome, status)
    new = outcome.results
    # That plan has a variable, whose value is no longer hashed. Resuming it has its own test.
    if name != "92141eb/wrong-bytes":
        assert new["context"]["plan_digest"] == old["context"]["plan_digest"]
    # Google Benchmark's own keys, which come before these, follow its version.
    ours = dict(list(old["context"].items())[list(old["context"]).index("p11bench_version"):])
    assert lost_fields(ours, new["context"]) == []
    pairs = list(zip(old["context"]["sources"], new["context"]["sources"], strict=True))
    for section in ("benchmarks", "skipped", "failed", "capacity", "withdrawn", "comparisons"):
        if section in old:
            pairs += zip(old[section], new[section], strict=True)
    # Which load is best differs from run to run, and a source's name stands for the entry's.
    held = [run for run in new.get("peak_runs", []) if run["search"] == "peak"]
    for section in {"peaks", "peak_runs", "left_on_token"} & set(old):
        now = held if section == "peak_runs" else new[section]
        for before, after in zip(old[section], now, strict=True):
            assert (after["source"], lost_fields(before, after)) == (before["source"], [])
    for before, after in pairs:
        # That run's mix has a burst of one request, whose part is drawn by lot.
        if name != "92141eb/wrong-bytes" or "/mix:" not in before["name"]:
            assert (after["name"], lost_fields(before, after)) == (before["name"], [])


@pytest.mark.parametrize("sort_keys", [False, True])
def test_resume_finishes_the_interrupted_run(p11bench, sort_keys):
    old = on_this_machine(p11bench, "interrupted")
    (p11bench.folder / "interrupted.json").write_text(json.dumps(old, sort_keys=sort_keys))
    outcome = p11bench(*command_of(old), "--resume")
    assert len(measured_rows(old)) < len(measured(outcome)) == 8
    rows = outcome.results["benchmarks"]
    assert rows[:len(old["benchmarks"])] == old["benchmarks"]
    assert len(rows) == 8 + 4 * 5 and len(outcome.results["capacity"]) == 2
    assert outcome.results["context"] == old["context"] | {"complete": True}


def resume(p11bench, name):
    old = on_this_machine(p11bench, name)
    (p11bench.folder / f"{pathlib.Path(name).name}.json").write_text(json.dumps(old))
    return old, p11bench(*command_of(old), "--resume")


def test_resume_keeps_a_partial_case_and_measures_it_again(p11bench, hsm_of):
    hsm_of()
    old, outcome = resume(p11bench, "92141eb/partial")
    assert len(measured(outcome)) == 1 and outcome.results["partial"] == old["partial"]


@pytest.mark.parametrize("name", ["turns", "mix", "outage"])
def test_resume_leaves_a_finished_runs_rows_as_they_are(p11bench, hsm_of, name):
    hsm_of()
    old, outcome = resume(p11bench, f"92141eb/{name}")
    for section in ("benchmarks", "peak_runs"):
        assert outcome.results.get(section) == old.get(section)


def test_resume_removes_the_key_that_was_left(p11bench, hsm_of):
    token = hsm_of().token
    (left,) = released("92141eb/left")["left_on_token"]
    token.add_aes_key(left["label_prefixes"][0] + "00000001")
    _, outcome = resume(p11bench, "92141eb/left")
    assert measured(outcome) and "left_on_token" not in outcome.results and not token.objects()


def test_wrong_bytes_stay_with_the_part_that_gave_them(p11bench, hsm_of):
    hsm_of()
    old, outcome = resume(p11bench, "92141eb/wrong-bytes")
    assert outcome.status == 1 and outcome.results["benchmarks"] == old["benchmarks"] != []
    assert set(values(outcome.results["failed"], "name")) == set(values(old["failed"], "name"))
    path = RELEASED / "92141eb" / "wrong-bytes.json"
    assert p11bench("report", path, "--out=report").status == 0
    page = (p11bench.folder / "report" / "report.md").read_text().replace("\\", "")
    assert "wrong bytes for hmac-sha256" in page and "wrong bytes for aes-gcm" not in page
    assert p11bench("compare", path, path).status == 3


def test_the_report_reads_a_partial_case_and_what_was_left(p11bench):
    for name, section in (("partial", "partial"), ("left", "left_on_token")):
        path = RELEASED / "92141eb" / f"{name}.json"
        assert p11bench("report", path, f"--out={name}").status == 0
        (entry,) = released(f"92141eb/{name}")[section]
        page = (p11bench.folder / name / "report.md").read_text().replace("\\", "")
        assert entry["reason"] in page


def test_a_service_with_batches_gives_the_same_names_and_fields(p11bench, kmip):
    old = released("92141eb/batches")
    outcome = p11bench(kmip.spec(), *command_of(old)[1:])
    new = measured(outcome) + outcome.results["context"]["sources"]
    for before, after in zip(old["benchmarks"] + old["context"]["sources"], new, strict=True):
        assert (after["name"], lost_fields(before, after)) == (before["name"], [])


def test_compare_writes_the_same_json(p11bench):
    for name in ("base", "new"):
        shutil.copy(RELEASED / "92141eb" / f"{name}.json", p11bench.folder)
    new = p11bench("compare", "base.json", "new.json", "--out=compare.json").results
    old = released("92141eb/compare")
    assert lost_fields(old, new) == [] and new["counts"] == old["counts"]
    for before, after in zip(old["figures"], new["figures"], strict=True):
        for key, value in before.items():
            # That release's allowance for a device's drift counted its rare slow answers.
            is_of_interval = "_low" in key or "_high" in key
            assert after[key] == pytest.approx(value, rel=0.2 if is_of_interval else None), key


def test_the_schema_still_has_every_field():
    schema = (RELEASED.parents[2] / "docs" / "results.schema.json").read_text()
    assert [field for field in (RELEASED / "92141eb" / "fields.txt").read_text().split()
            if f'"{field}":' not in schema] == []


@pytest.mark.parametrize("command", ["report", "compare"])
def test_report_and_compare_still_have_every_flag(p11bench, command):
    flags = (RELEASED / "92141eb" / f"{command}-flags.txt").read_text().split()
    assert set(flags) <= set(re.findall(r"--\w+", p11bench(command, "--help").stdout))


@pytest.mark.parametrize("plan", [release + name for release in RELEASES
                                  for name in ("every-key", "every-option")])
def test_a_plan_lists_the_same_cases(p11bench, plan):
    names = (RELEASED / f"{plan}.names").read_text().splitlines()
    assert listed(p11bench, f"--plan={RELEASED / plan}.toml") == names


def test_the_plan_with_every_key_runs(p11bench):
    outcome = p11bench(f"--plan={RELEASED / 'every-key.toml'}", add_out=False)
    results = json.loads((p11bench.folder / "every-key.json").read_text())
    assert (outcome.status, results["failed"], results["skipped"]) == (0, [], [])
    assert values([results["context"]], "site", "rack") == [("lab", "4")]
    assert values(results["capacity"], "required_rate_met") == [True, True]


def test_the_plan_with_every_later_key_runs_and_can_be_resumed(p11bench):
    outcome = p11bench(f"--plan={RELEASED / '92141eb' / 'every-key.toml'}", add_out=False)
    results = json.loads((p11bench.folder / "every-key.json").read_text())
    assert (outcome.status, results["failed"]) == (0, [])
    assert results["context"]["plan_digest"].startswith("1445e861b9b1feef")


@pytest.mark.parametrize("release", RELEASES)
def test_each_suite_lists_the_same_cases(p11bench, release):
    for suite, digest in map(str.split,
                             (RELEASED / release / "suites.txt").read_text().splitlines()):
        names = "".join(name + "\n" for name in listed(p11bench, f"--suite={suite}"))
        assert hashlib.sha256(names.encode()).hexdigest().startswith(digest), suite


@pytest.mark.parametrize("release", RELEASES)
def test_every_flag_is_taken_and_in_the_help(p11bench, release):
    help_text = p11bench("--help-all").stdout
    needs = {"--search": ["--slo=p90:1s"], "--workloads": [f"--plan={SAMPLE_VALUES['plan']}"]}
    for line in (RELEASED / release / "flags.txt").read_text().splitlines():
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
