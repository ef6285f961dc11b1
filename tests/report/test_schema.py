"""The published schema, against invented results and against the real program's."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from program import judged, p11bench
from synthetic import (absence, capacity, every_kind, mishaps, on_ranks, partial, results, row,
                       saturation)

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "results.schema.json").read_text())

AES = "--algorithms=aes-gcm --operations=encrypt --key_bits=256"
# Limits so close together that some fall inside any row's latencies, on any machine.
LADDER = "--required_rate=1500 --slo=" + ",".join(
    f"p{percent}:{round(50 * 1.3 ** step)}ns" for percent in (50, 99) for step in range(60))
RUNS = {
    "burst": f"openssl softhsm {AES} --concurrency=1,10",
    "repetitions": f"openssl null {AES} --concurrency=2 --repetitions=3",
    "unbroken": f"openssl null {AES} --concurrency=2 --repetitions=3 --interleave=off",
    "users": f"openssl softhsm {AES} --load=users --concurrency=1,2,16 {LADDER}",
    "rate": f"null {AES} --load=rate --rate=1000,2000 --arrivals=poisson --concurrency=4 "
            f"--added_rtt=1ms --interval=50ms --reconnect {LADDER}",
    "peak": f"null {AES} --load=users --concurrency=2 --added_rtt=1ms --search",
    "search": f"null {AES} --load=users --concurrency=8 --added_rtt=1ms --slo=p50:10s --search",
    # SoftHSM's OAEP has only SHA-1.
    "skipped": "openssl softhsm --algorithms=rsa-oaep --operations=encrypt --key_bits=2048 "
               "--concurrency=1 --oaep_hash=sha256",
}


def faults(document):
    return [f"{list(error.absolute_path)}: {error.message[:200]}"
            for error in Draft202012Validator(SCHEMA).iter_errors(document)]


def test_schema_is_valid_and_the_test_data_fits_it():
    Draft202012Validator.check_schema(SCHEMA)
    assert faults(on_ranks([1, 2])) == []
    assert faults(mishaps()) == []
    document = every_kind()
    assert faults(document | {"benchmarks": document["benchmarks"][::5]}) == []


def test_a_limit_in_each_process_fits_the_schema(save, tmp_path):
    path = save([row(rate=155, load="users"), *saturation(shared=2)])
    document = json.loads(judged(tmp_path, path, "--slo=p90:1s").read_text())
    assert faults(document) == []
    assert (document["answers"][0]["kind"], document["peaks"][0]["limited_by"],
            document["capacity"][0]["limited_by"]) == ("process",) * 3


@pytest.mark.parametrize("document", [
    results([], p11bench_schema=2), results([row(extra={"real_time": None})]),
    results([row(extra={"latency_histogram": [[1, 2, 0]]})]), results([row(load="rate")]),
    results([row(extra={"run_type": "aggregate"})]), results([], failed=[absence("")]),
    results([], capacities=[capacity(None, extra={"met": True})]),
    results([row(extra={"started_at": "2000-01-01 09:43"})]),
    results([], partials=[partial("no answer") | {"timeline": []}]),
])
def test_schema_refuses(document):
    assert faults(document)


def nearly(value):
    """A file rounds what a run judged at full precision."""
    if isinstance(value, list):
        return list(map(nearly, value))
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    return pytest.approx(value, rel=1e-3, abs=1e-3) if isinstance(value, float) else value


def measure(kind, folder):
    path = folder / f"{kind}.json"
    done = p11bench(*RUNS[kind].split(), "--duration=200ms", "--warmup=5ms", "--allow_busy_client",
                    f"--out={path}")
    # 3 says that no load met a limit, which one run asks for.
    assert done.status in (0, 3), done.err
    return path, json.loads(path.read_text())


@pytest.mark.parametrize("kind", RUNS)
def test_real_output_fits_the_schema_and_renders(kind, run, tmp_path, read_csv):
    path, document = measure(kind, tmp_path)
    assert faults(document) == []
    rows = document["benchmarks"]
    assert {
        "burst": {each["load"] for each in rows} == {"burst"},
        "repetitions": any(each["run_type"] == "aggregate" for each in rows),
        "unbroken": not any("turns" in each for each in rows),
        "users": {each["met"] for each in document["capacity"]} >= {False},
        "rate": any("start_lag_mean_us" in each and "timeline" in each for each in rows),
        "search": {each.get("search") for each in rows} == {"step", "confirm"},
        "peak": ["slo" in each for each in document["capacity"]] == [False],
        "skipped": [each["source"] for each in document["skipped"]] == ["softhsm"],
    }[kind]
    assert run("report", path, "--out", tmp_path / "out").status == 0
    assert len(read_csv(tmp_path / "out" / "results.csv")) == sum(
        each["run_type"] == "iteration" for each in rows)
    assert len(read_csv(tmp_path / "out" / "peaks.csv")) == len(document["peaks"])
    assert run("compare", path, path).status == 0
    again = json.loads(judged(tmp_path, path).read_text())
    assert faults(again) == []
    for key in ("answers", "trust", "capacity", "comparisons", "peaks", "cases"):
        assert again[key] == nearly(document[key])
