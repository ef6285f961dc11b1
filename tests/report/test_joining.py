"""Files that hold different cases of one device are one source."""

import pytest

from synthetic import absence, capacity, in_turns, results, row

RSA = {"algorithm": "rsa-oaep", "key_bits": 2048}


def labels(made):
    return [source.label for source in made.results.sources]


def test_other_algorithms_join_and_each_row_keeps_its_file(run, save, read_csv, tmp_path):
    files = [save([in_turns("openssl", [1000] * 8, **fields),
                   in_turns("hsm", [time_us] * 8, **fields)], name)
             for name, time_us, fields in (("aes.json", 10_000, {}), ("rsa.json", 2000, RSA))]
    done = run("report", *files, "--slo=p90:1s", "--out", tmp_path / "out")
    assert "is 9.95 to 10.05 times slower than openssl at worst, and 1.99 to 2.01 times" in done.err
    for table in ("results.csv", "capacity.csv", "peaks.csv"):
        assert [(each["series"], each["file"]) for each in read_csv(tmp_path / "out" / table)] == [
            (source, name) for name in ("aes.json", "rsa.json") for source in ("openssl", "hsm")]


def test_other_loads_join_into_one_sweep(content):
    made = content([row(rate=100)], [row(rate=400, concurrency=10)], [row(**RSA)])
    assert made.rows("Summary")[0]["Peak throughput"].text == "400/s in bursts"
    assert [band.title for table in made.tables("How it was measured")
            for band in table.bands] == ["Run", "Source hsm"] * 3


def test_a_case_that_a_later_file_measured_is_not_skipped(study):
    assert not study(results([row()], skipped=[absence("no", **RSA)]), [row(**RSA)]).skipped


def upgraded():
    document = results([row(**RSA)])
    document["context"]["sources"][0]["firmware"] = "0.1"
    return document


@pytest.mark.parametrize("second", [
    [row(), row(**RSA)], upgraded(), results([row(**RSA)], host_name="other"),
    results([row(**RSA)], ranks=2),
    results([row(load="users", concurrency=9)], capacities=[capacity(5)]),
], ids=["a case twice", "firmware", "machine", "clients", "a capacity of some of the loads"])
def test_what_is_not_one_source_stays_apart(study, second):
    assert labels(study([row(), row(load="users")], second)) == ["hsm (run1)", "hsm (run2)"]
