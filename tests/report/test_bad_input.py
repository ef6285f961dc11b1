import copy
import json
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings, strategies

from p11bench_report.inputs import InputError
from p11bench_report.page.csv_tables import capacity_csv, results_csv
from p11bench_report.page.pages import markdown_page
from p11bench_report.page.report import build_document
from program import p11bench, study_of
from synthetic import absence, capacity, repeated, results, row, save, warning

GOOD = results([row()])


@pytest.mark.parametrize("text, message", [
    (json.dumps(GOOD)[:-40], "truncated"),
    ("", "is empty"),
    ("[" * 100_000, "damaged"),
    ("series,users\n", "not valid JSON"),
    ("[1, 2]", "not a p11bench results file"),
    ('{"context": {"date": "x"}, "benchmarks": []}', "not a p11bench results file"),
    (json.dumps(results([], p11bench_schema=2)), "use a newer p11bench"),
    (json.dumps(results([row(extra={"real_time": "fast"})])), "[0]: real_time: it should"),
    (json.dumps(results([row(extra={"items_per_second": float("nan")})])), "not valid JSON"),
    (json.dumps(results([row(extra={"time_unit": "min"})])), "time_unit: it is no word"),
    (json.dumps(results([row(extra={"latency_histogram": [[1, 2]]})])), "[low_us, high_us,"),
    (json.dumps(results([row()], sources=[])), "one of context.sources"),
    (json.dumps(results([row(), row(extra={"run_name": "other"})])), "cannot be told apart"),
], ids=lambda value: value[:20])
def test_bad_results_file(run, tmp_path, text, message):
    path = tmp_path / "bad.json"
    path.write_text(text)
    for done in (run("report", path, "--out", tmp_path / "out"), run("compare", path, path),
                 run("summary", path)):
        assert done.status == 2
        assert message in done.err and str(path) in done.err and done.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arguments, message", [
    (["summary"], "give a results file"),
    (["report", "good.json"], "--out"),
    (["report", "good.json", "--out="], "--out needs a value"),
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


def study_of_damaged(folder, document, place, value, *flags):
    """None if the file was refused, with a message that names it."""
    document = copy.deepcopy(document)
    reduce(getitem, place[:-1], document)[place[-1]] = value
    path, out = save(folder / "damaged.json", document), folder / "damaged.json.judged"
    assert p11bench("compare", path, path).status in (0, 2)
    done = p11bench("summary", path, f"--out={out}", "--overwrite", *flags)
    if done.status == 0:
        try:
            return study_of(out)
        except InputError as error:
            assert "damaged.json" in str(error)
    else:
        assert done.status == 2 and "damaged.json" in done.err
    return None


@settings(max_examples=200)
@given(strategies.sampled_from(list(places(VARIED))[1:]), strategies.sampled_from(DAMAGE))
def test_any_damaged_value_gives_a_report_or_a_message(tmp_path_factory, place, value):
    study = study_of_damaged(tmp_path_factory.getbasetemp(), VARIED, place, value, "--slo=p90:1s")
    if study:
        made = build_document(study)
        assert "How it was measured" in markdown_page(made, dict.fromkeys(made.charts(), ""))
        assert results_csv(study.results.points).count("\n") == 1 + sum(
            len(point.every_row) for point in study.results.points)
        assert capacity_csv(study.capacities).count("\n") == 1 + len(study.capacities)
