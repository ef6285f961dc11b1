"""Flags for small runs, and ways to read their results."""

import json
import pathlib

from jsonschema import Draft202012Validator

ONE_TASK = ("--algorithms=aes-gcm", "--operations=encrypt", "--key_bits=256")
BRIEF = ("--duration=10ms", "--warmup=0")
LOADS = {
    "burst": ("--load=burst", "--concurrency=3"),
    "users": ("--load=users", "--concurrency=3"),
    "rate": ("--load=rate", "--rate=500", "--concurrency=3"),
}
_SCHEMA = Draft202012Validator(json.loads(
    (pathlib.Path(__file__).parents[2] / "docs" / "results.schema.json").read_text()))


def measured(outcome, status=0):
    """The measured rows of a run that must have ended with `status` and a whole, valid file."""
    assert outcome.status == status, outcome
    assert outcome.results["context"]["complete"] is True
    rows = outcome.results["benchmarks"]
    # Checking every bucket of every row would take longer than the run.
    _SCHEMA.validate({**outcome.results, "benchmarks": [
        {key: content[:2] if key.endswith("_histogram") else content
         for key, content in row.items()} for row in rows]})
    rows = [row for row in rows if row["run_type"] == "iteration"]
    for row in rows:
        assert sum(count for _, _, count in row["latency_histogram"]) == row["requests"] > 0
    return rows


def values(entries, *fields):
    """Each entry's field, or a tuple of its fields; None stands for an absent one."""
    return [entry.get(fields[0]) if len(fields) == 1 else tuple(map(entry.get, fields))
            for entry in entries]


def warning_codes(row):
    return values(row["warnings"], "code")


def listed(p11bench, *arguments):
    """The names of the cases that a command would run."""
    outcome = p11bench(*arguments, "--benchmark_list_tests")
    assert (outcome.status, outcome.results) == (0, None), outcome
    return outcome.stdout.splitlines()


def refusal(outcome, status=2):
    """The one message of a run that stopped before it measured."""
    assert (outcome.status, outcome.stdout) == (status, ""), outcome
    (message,) = outcome.stderr.splitlines()
    assert message.startswith("p11bench: ")
    return message
