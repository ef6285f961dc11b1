"""--benchmark_format=csv."""

import csv
import io
import json
import pathlib
import re

import pytest

from cases import BRIEF, ONE_TASK

FIRST_COLUMNS = """name iterations real_time cpu_time time_unit bytes_per_second items_per_second
    latency_mean_us latency_p50_us latency_p90_us latency_p99_us errors workers verified
    checked_outputs upkeep_calls latency_lower_bounds warnings""".split()
KIND_OF_ROW = ["run_type", "aggregate_name", "repetition_index", "search"]


def identity_fields():
    """As the manual lists them. A mix's `parts` have rows of their own."""
    page = (pathlib.Path(__file__).parents[2] / "docs" / "results.md").read_text()
    section = re.search(r"^#+ Identity\n(.*?)^#", page, re.MULTILINE | re.DOTALL)[1]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(cells))) - {"parts"}


def table_of(outcome, statuses=(0,)):
    assert outcome.status in statuses, outcome
    return list(csv.DictReader(io.StringIO(outcome.stdout)))


@pytest.mark.parametrize("arguments, filled", [
    (["softhsm", *ONE_TASK, "--aad=5", "--keys=2", "--concurrency=2", "--repetitions=2"],
     {"aad_bytes", "keys", "key_storage", "aggregate_name", "repetition_index"}),
    (["null", "--mix=3:aes-gcm/encrypt,1:ecdsa/sign/256/slo:p50:9s", "--rate=2000",
      "--allow_busy_client"],
     {"mix_id", "weight", "mix", "part_slo", "parameter_set", "offered_rate", "arrivals"}),
    (["null", *ONE_TASK, "--search", "--concurrency=1", "--allow_busy_client"], {"search"}),
])
def test_later_columns_say_what_each_row_is_as_the_json_does(p11bench, arguments, filled):
    outcome = p11bench(*arguments, *BRIEF, "--benchmark_format=csv")
    # So brief a load may have too few requests to meet a limit.
    table = table_of(outcome, (0, 3) if "part_slo" in filled else (0,))
    columns = list(table[0])
    later = columns[len(FIRST_COLUMNS):]
    assert columns[:len(FIRST_COLUMNS)] == FIRST_COLUMNS
    assert sorted(later) == sorted(identity_fields() | {*KIND_OF_ROW})
    assert filled <= {key for line in table for key in later if line[key]}
    for line, row in zip(table, outcome.results["benchmarks"], strict=True):
        for key in later:
            value = " ".join(row[key]) if key == "part_slo" and key in row else row.get(key, "")
            assert (line[key] if isinstance(value, str) else json.loads(line[key])) == value, key


def test_names_stay_text_in_a_spreadsheet(p11bench):
    (p11bench.folder / "plan.toml").write_text(
        '[[source]]\nname = "-2-3"\nspec = "null"\n[[workload]]\nname = "-A1"\n')
    (line,) = table_of(p11bench("--plan=plan.toml", *ONE_TASK, *BRIEF, "--concurrency=1",
                                "--benchmark_format=csv"))
    assert (line["name"][:5], line["source"], line["workload"]) == ("'-2-3", "'-2-3", "'-A1")
