"""The flags and variables that users of Google Benchmark type."""

import csv
import json
import re

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, refusal, values

SMALL = ("null", *ONE_TASK, *BRIEF, "--concurrency=2")
AGGREGATES = ["mean", "median", "stddev", "ci95", "ci999"]


def table_lines(outcome):
    return [line for line in outcome.stdout.splitlines() if line.startswith("null/")]


@pytest.fixture(params=["flag", "variable"])
def given(request, p11bench):
    """given(settings, *arguments) runs with `settings` as flags, or else as variables."""
    def run(settings, *arguments, **options):
        if request.param == "flag":
            flags = [f"--benchmark_{name}={value}" for name, value in settings.items()]
            return p11bench(*arguments, *flags, **options)
        outcome = p11bench(*arguments, **options, env={
            f"BENCHMARK_{name.upper()}": value for name, value in settings.items()})
        assert "BENCHMARK_" not in outcome.stderr, "the library read a variable itself"
        return outcome
    return run


def test_a_count_gives_that_many_bursts(given, fake_hsm):
    hsm = fake_hsm()
    rows = measured(given({"min_time": "5x"}, "openssl", hsm.uri(), *ONE_TASK, "--concurrency=1,7"))
    assert values(rows, "iterations", "requests") == [(5, 5)] * 2 + [(5, 35)] * 2


def test_a_count_extends_a_sustained_window(p11bench):
    (row,) = measured(p11bench(*SMALL, "--load=rate", "--rate=1000", "--benchmark_min_time=50x"))
    assert row["requests"] >= 50 and "window-extended" in values(row["warnings"], "code")


@pytest.mark.parametrize("unit, microseconds", [("ns", 1e-3), ("ms", 1e3), ("s", 1e6)])
def test_time_unit(given, p11bench, unit, microseconds):
    outcome = given({"time_unit": unit}, *SMALL, "--load=users", "--out=results.json")
    (row,) = measured(outcome)
    assert row["time_unit"] == unit and table_lines(outcome)[0].split()[2] == unit
    assert row["real_time"] * microseconds == pytest.approx(row["latency_mean_us"])


def test_the_report_reads_other_units_and_repetitions_that_were_set_aside(p11bench):
    outcome = p11bench(*SMALL, "--load=users", "--repetitions=2", "--benchmark_time_unit=ms",
                       "--benchmark_report_aggregates_only", "--out=results.json")
    assert p11bench("report", "results.json", "--out=report").status == 0
    drawn = csv.DictReader((p11bench.folder / "report" / "results.csv").open())
    assert [float(row["real_time"]) for row in drawn] == pytest.approx(
        values(outcome.results["repetitions"], "latency_mean_us"))


@pytest.mark.parametrize("name, in_file", [("report", []), ("display", [None, None])])
def test_aggregates_only(given, name, in_file):
    arguments = ({f"{name}_aggregates_only": "true"}, *SMALL, "--repetitions=2", "--out=a.json")
    outcome = given(*arguments)
    assert values(outcome.results["benchmarks"], "aggregate_name") == in_file + AGGREGATES
    assert [line.split()[0].rpartition("_")[2] for line in table_lines(outcome)] == [
        "mean", "median", "stddev", "ci95"]
    resumed = given(*arguments, "--resume", "--benchmark_format=csv")
    assert resumed.results == outcome.results
    assert len(resumed.stdout.splitlines()) == 1 + len(AGGREGATES)


def test_random_interleaving(given):
    rows = measured(given({"enable_random_interleaving": "true"}, *SMALL, "--repetitions=4",
                          "--concurrency=1,2,3,4,5", "--duration=1ms"))
    order = values(rows, "concurrency")
    assert order != sorted(order) == sorted([1, 2, 3, 4, 5] * 4)


@pytest.mark.parametrize("color, shown", [("true", True), ("false", False), ("auto", False)])
def test_color(given, color, shown):
    outcome = given({"color": color}, *SMALL)
    assert (outcome.status, "\033[32mnull/" in outcome.stdout) == (0, shown)


def test_counters_as_pairs(given):
    (line,) = table_lines(given({"counters_tabular": "false"}, *SMALL))
    assert re.search(r" time=\S+s throughput=\S+/s .* workers=2 verified=none", line)


def test_dry_run_does_each_case_once(given):
    outcome = given({"dry_run": "true"}, *SMALL, "--repetitions=9", "--duration=1h", "--warmup=1h",
                    "--slo=p50:1ns")
    assert values(measured(outcome), "iterations", "requests") == [(1, 2)]
    assert "dry run" in outcome.stdout and outcome.results["capacity"] == []


@pytest.mark.parametrize("key", ["overwrite", "resume"])
def test_dry_run_leaves_a_plans_results_alone_and_is_not_compared(p11bench, key):
    (p11bench.folder / "plan.toml").write_text(f'out = "lab.json"\n{key} = true\n')
    assert p11bench(*SMALL, "--plan=plan.toml", add_out=False).status == 0
    real = (p11bench.folder / "lab.json").read_text()
    assert p11bench(*SMALL, "--plan=plan.toml", "--benchmark_dry_run", add_out=False).status == 0
    assert (p11bench.folder / "lab.json").read_text() == real
    (dry,) = p11bench.folder.glob("p11bench-*.json")
    compared = p11bench("compare", "lab.json", dry)
    assert compared.status == 2 and "dry run" in compared.stderr


def test_benchmark_out_does_not_cancel_a_plans_resume(p11bench):
    (p11bench.folder / "plan.toml").write_text("resume = true\n")
    first = p11bench(*SMALL, "--out=lab.json").results
    p11bench(*SMALL, "--plan=plan.toml", env={"BENCHMARK_OUT": "lab.json"}, add_out=False)
    assert json.loads((p11bench.folder / "lab.json").read_text()) == first


def test_dry_run_of_a_search(p11bench):
    rows = measured(p11bench("null", "--suite=xks", "--benchmark_dry_run"))
    assert set(values(rows, "search")) == {None}


def test_benchmark_out_names_the_results_file_and_never_empties_it(p11bench):
    kept = p11bench.folder / "keep.json"
    kept.write_text("precious")
    env = {"BENCHMARK_OUT": "keep.json"}
    for more in (["--benchmark_list_tests"], ["--benchmark_filter=nothing"], ["--out=other.json"]):
        p11bench(*SMALL, "--benchmark_filter=gcm", *more, env=env, add_out=False)
        assert kept.read_text() == "precious"
    assert "exists" in refusal(p11bench(*SMALL, "--out=other.json", env=env))
    assert p11bench(*SMALL, "--benchmark_filter=gcm", env=env, add_out=False).status == 0
    results = json.loads(kept.read_text())
    assert results["context"]["command"].startswith("BENCHMARK_OUT=keep.json p11bench ")
    assert len(results["benchmarks"]) == 1


def test_a_flag_overrides_its_variable_and_a_bad_variable_is_named(p11bench):
    assert measured(p11bench(*SMALL, "--benchmark_filter=gcm", env={"BENCHMARK_FILTER": "rsa"}))
    assert "BENCHMARK_TIME_UNIT" in refusal(p11bench(*SMALL, env={"BENCHMARK_TIME_UNIT": "min"}))


def test_no_filter_hangs(p11bench):
    assert listed(p11bench, "null", "--benchmark_filter=-(.*)*x$") == listed(p11bench, "null")
