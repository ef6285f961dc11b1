import copy
import json
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings, strategies

from p11bench_report.compare import compare, describe
from p11bench_report.csv_tables import capacity_csv, results_csv
from p11bench_report.inputs import InputError
from p11bench_report.limits import parse_limits
from p11bench_report.merge import read_all
from p11bench_report.pages import markdown_page
from p11bench_report.report import build_document
from p11bench_report.study import Study
from synthetic import absence, capacity, repeated, results, row, save, warning

GOOD = results([row()])


@pytest.mark.parametrize("text, message", [
    (json.dumps(GOOD)[:-40], "truncated"),
    ("", "is empty"),
    ("[" * 100_000, "damaged"),
    ("series,users\n", "not JSON"),
    ("[1, 2]", "not a p11bench results file"),
    ('{"context": {"date": "x"}, "benchmarks": []}', "not a p11bench results file"),
    (json.dumps(results([], p11bench_schema=2)), "use a newer p11bench"),
    (json.dumps(results([row(extra={"real_time": "fast"})])), "benchmarks[0]: 'real_time' should"),
    (json.dumps(results([row(extra={"items_per_second": float("nan")})])), "a finite number"),
    (json.dumps(results([row(extra={"time_unit": "min"})])), "'time_unit' should"),
    (json.dumps(results([row(extra={"latency_histogram": [[1, 2]]})])), "'latency_histogram'"),
    (json.dumps(results([row()], sources=[])), "one of context.sources"),
    (json.dumps(results([row(), row(extra={"name": "other"})])), "cannot be told apart"),
], ids=lambda value: value[:20])
def test_bad_results_file(run, tmp_path, text, message):
    path = tmp_path / "bad.json"
    path.write_text(text)
    for done in (run("report", path, "--out", tmp_path / "out"), run("compare", path, path)):
        assert done.status == 2
        assert message in done.err and str(path) in done.err and done.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arguments, message", [
    ([], "usage: p11bench report"),
    (["report", "good.json"], "--out"),
    (["report", "good.json", "--out="], "--out is empty"),
    (["report", "--out=out"], "give a results file or --reference"),
    (["report", "missing.json", "--out=out"], "cannot read missing.json"),
    (["report", "good.json", "./good.json", "--out=out"], "given twice"),
    (["report", "good.json", "--out=out", "--slo=fast"], "not a limit"),
    (["report", "good.json", "--out=out", "--baseline=x"], "the sources are 'hsm'"),
    (["report", "good.json", "--out=good.json"], "must be a folder"),
    (["compare", "good.json"], "p11bench compare --help"),
])
def test_wrong_usage(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(save(tmp_path / "good.json", GOOD).parent)
    done = run(*arguments)
    assert done.status == 2 and message in done.err


def places(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


VARIED = results(
    [row("openssl"), row(extra=warning("drift")), *repeated([190, 210], load="users")],
    skipped=[absence("no", key_bits=192)], capacities=[capacity(200)])
DAMAGE = [None, 0, 1, -1, 1e19, 1e-19, 10**400, "", True, [], {}]


@settings(max_examples=200)
@given(strategies.sampled_from(list(places(VARIED))[1:]), strategies.sampled_from(DAMAGE))
def test_any_damaged_value_gives_a_report_or_a_message(tmp_path_factory, place, value):
    document = copy.deepcopy(VARIED)
    reduce(getitem, place[:-1], document)[place[-1]] = value
    path = save(tmp_path_factory.getbasetemp() / "damaged.json", document)
    try:
        study = Study(read_all([path]), parse_limits("p90:250ms"))
        made = build_document(study)
        text = (markdown_page(made, dict.fromkeys(made.charts(), ""))
                + results_csv(study.results.points) + capacity_csv(study.capacities)
                + describe(compare(str(path), str(path), ["items_per_second"], 0.05), 0.05))
    except InputError as error:
        assert "damaged.json" in str(error)
    else:
        assert "PASS" in text
