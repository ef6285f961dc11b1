"""The files that a report writes."""

import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from p11bench_report.charts.drawing import Painter
from p11bench_report.results.identity import Series
from program import judged
from synthetic import absence, every_kind, mishaps, repeated, results, row

AWKWARD = '=_<b>a|b</b> $x^$ [l](u) "q" ../é中\x1b[2J\nend'
SHOWN = AWKWARD.replace("\x1b", r"\x1b").replace("\n", r"\n")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.addresses = set(), "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def sweep(source="hsm", **fields):
    return [row(source, **fields), row(source, 4000, concurrency=10, **fields)]


def listing(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def test_folder_is_complete_self_contained_and_repeatable(run, save, tmp_path, read_csv):
    path, out = save(sweep() + repeated([90.5, 91], source="openssl")), tmp_path / "a" / "b"
    assert run("report", path, f"--out={out}").out == f"{out / 'index.html'}\n"
    files = listing(out)
    charts = re.findall(r"\]\((charts/.*)\.svg\)", (out / "report.md").read_text("utf-8"))
    assert len(charts) == 4 and charts[0] == "charts/answer"
    assert set(files) == {".p11bench-report", "index.html", "report.md", "results.csv",
                          "capacity.csv", "peaks.csv",
                          *(f"{chart}.{kind}" for chart in charts for kind in ("svg", "png"))}
    assert all(files[f"{chart}.png"].startswith(b"\x89PNG") for chart in charts)
    assert all(address.startswith(("#", "data:")) for address in Page(out / "index.html").addresses)
    assert [(each["series"], each["concurrency"], each["items_per_second"])
            for each in read_csv(out / "results.csv")] == [
        ("hsm", "1", "1000"), ("hsm", "10", "4000"), ("openssl", "1", "90.5"),
        ("openssl", "1", "91")]
    assert run("report", path, "--out", out).status == 0
    assert listing(out) == files


def test_run_interrupted_before_its_first_case(run, save, tmp_path):
    assert run("report", save(results([], complete=False)), "--out", tmp_path / "out").status == 0
    text = Page(tmp_path / "out" / "index.html").text
    assert "Partial results" in text and "Nothing was measured" in text


def test_only_an_earlier_reports_files_are_removed(run, save, tmp_path):
    out = tmp_path / "out"
    run("report", save([row()]), "--out", out)
    assert list((out / "charts").iterdir())
    mine = [out / "notes.txt", out / "charts" / "mine.png", tmp_path / "outside.txt"]
    for path in mine:
        path.write_text("mine")
    with (out / ".p11bench-report").open("a") as manifest:
        manifest.write("../outside.txt\nnotes.txt\n")
    assert run("report", save([]), "--out", out).status == 0
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert list((out / "charts").iterdir()) == [mine[1]]


@pytest.mark.parametrize("name", ["index.html", "results.csv", ".p11bench-report"])
def test_a_users_file_is_never_overwritten(run, save, tmp_path, name):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text("mine")
    done = run("report", save([row()]), "--out", out)
    assert done.status == 2 and f"{name} exists" in done.err
    assert listing(out) == {name: b"mine"}


def test_users_text_stays_text(run, save, tmp_path, read_csv):
    rows = sweep(AWKWARD, workload=AWKWARD) + [row("_low", workload=AWKWARD)]
    path = save(results(rows, skipped=[absence(AWKWARD, AWKWARD)], command=AWKWARD))
    out = tmp_path / "out"
    assert run("report", path, "--out", out, "--slo=p90:1s").status == 0

    page = Page(out / "index.html")
    assert "b" not in page.tags and SHOWN in page.text and "\x1b" not in page.text
    prose = [line for line in (out / "report.md").read_text("utf-8").splitlines()
             if not line.startswith("    ")]
    assert r"\<b\>a\|b\</b\> \$x^\$ \[l\](u)" in prose[0]
    assert not any("<b>" in line or "a|b" in line for line in prose)
    for table in ("results.csv", "capacity.csv", "peaks.csv"):
        assert read_csv(out / table)[0]["series"] == f"'{SHOWN}"
    assert all(re.fullmatch(r"[a-z0-9-]+\.(svg|png)", chart.name)
               for chart in (out / "charts").iterdir())
    (chart,) = (out / "charts").glob("burst-time-*.svg")
    assert {SHOWN, "_low"} <= set(ElementTree.parse(chart).getroot().itertext())
    terminal = run("compare", path, path).out
    assert SHOWN.replace(r"\n", r"\x0a") in terminal and "\x1b" not in terminal


def test_a_source_looks_the_same_in_every_chart(study):
    made = study([row(name) for name in "abcdefghij"]).results
    painter, series = Painter(made), [Series(source) for source in made.sources]
    together = painter.styles(series)
    assert all(painter.styles([each]) == {each: together[each]} for each in series)
    assert len({(style["color"], style["marker"]) for style in together.values()}) == 10


OLDEST_PYTHON = os.environ.get("P11BENCH_OLDEST_PYTHON")


@pytest.mark.skipif(not OLDEST_PYTHON, reason="P11BENCH_OLDEST_PYTHON names no Python 3.9")
def test_the_oldest_python_draws_every_kind_of_report(run, save, tmp_path, published):
    (tmp_path / "sheet.csv").write_text(
        "algorithm,operation,key_bits,throughput_per_s\naes-gcm,encrypt,256,1000\n")
    nights = [save(results(sweep(), date=f"2026-03-0{day}T02:00:00+01:00"), f"{day}.json")
              for day in (1, 2, 3)]
    everything = [save(every_kind()), save(mishaps(), "mishaps.json"), "--slo=p90:250ms",
                  f"--reference={published / 'drive.csv'},{tmp_path / 'sheet.csv'}"]
    for arguments, section in ((everything, "Datasheet"), (["--trend", *nights], "3 runs")):
        done = run("report", *arguments, "--out", tmp_path / "out", python=OLDEST_PYTHON)
        assert done.status == 0, done.err
        assert section in Page(tmp_path / "out" / "index.html").text


def test_the_package_alone_draws_a_judged_file_and_no_other(save, tmp_path):
    def draw(path):
        return subprocess.run(
            [sys.executable, "-m", "p11bench_report", "report", path, "--out", tmp_path / "out"],
            cwd=Path(__file__).parents[2] / "scripts", capture_output=True, text=True)

    path = save(sweep())
    refused, drawn = draw(path), draw(judged(tmp_path, path))
    assert refused.returncode == 2 and "p11bench summary" in refused.stderr
    assert drawn.returncode == 0 and drawn.stderr.startswith("hsm served 4,000 requests a second")
