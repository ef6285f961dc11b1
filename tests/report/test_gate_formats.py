"""compare's output formats, and the files that --out writes."""

import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, strategies

import synthetic
from program import judged, p11bench
from synthetic import absence, every_kind, repeated, results, row, warning

STEADY = [500, 505, 495]


def cases(*rates, **fields):
    return [each for size, own in enumerate(rates, 1)
            for each in repeated(own, concurrency=size, **fields)]


@pytest.fixture
def sides(save):
    """Bursts of 1 to 6: regressed, inconclusive, improved, unchanged, failing and missing."""
    new = results(cases([400, 402, 398], [350, 550, 450], [700, 705, 695], STEADY,
                        extra=warning("throttled") | {"variant": {"cdiv": "yes"}}),
                  failed=[absence("CKR_DEVICE_ERROR", concurrency=5)])
    new["context"]["sources"][0]["firmware"] = "7.8"
    return save(cases(*[STEADY] * 6), "base.json"), save(new, "new.json")


@pytest.fixture
def written(run, tmp_path):
    def write_all(*arguments):
        paths = [tmp_path / f"gate.{suffix}" for suffix in ("json", "md", "xml")]
        done = run("compare", *arguments, *(f"--out={path}" for path in paths))
        texts = [path.read_text("utf-8") for path in paths]
        return SimpleNamespace(status=done.status, text=done.out, json=json.loads(texts[0]),
                               markdown=texts[1], junit=ElementTree.fromstring(texts[2]),
                               all=[done.out, *texts])
    return write_all


def test_json_has_the_figures_and_their_identity(written, sides):
    found = written(*sides, "--metrics=items_per_second").json
    assert found["failed_on"] == ["regression", "now-failing"]
    assert found["counts"] == {"figures": 4, "regression": 1, "inconclusive": 1, "improved": 1,
                               "within_threshold": 1, "now_failing": 1, "missing": 1}
    first = found["figures"][0]
    name = "hsm/aes-gcm/encrypt/bits:256/bytes:64/burst:"
    assert first.items() >= (synthetic.identity() | {"name": name + "1"}).items()
    assert [first[key] for key in ("base", "new", "ratio", "verdict")] == [
        500, 400, 0.8, "regression"]
    assert 0.75 < first["ratio_low"] < 0.8 < first["ratio_high"] < 0.85
    assert found["now_failing"] == [synthetic.identity(concurrency=5) | {
        "name": name + "5", "kind": "case", "reason": "failed: CKR_DEVICE_ERROR"}]


def test_json_repeats_the_identity_fields_of_every_kind_of_row(written, save, tmp_path):
    document = json.loads(judged(tmp_path, save(every_kind())).read_text())
    rows = {each["name"]: each for each in document["benchmarks"]}
    fields = {*synthetic.identity(), "workload", "parameter_set", "aad_bytes", "added_rtt_us",
              "offered_rate", "arrivals", "documents", "fields", "population"}
    figures = [each for each in written(save(document), save(document)).json["figures"]
               if each["kind"] == "case"]
    assert len(figures) > 100
    for figure in figures:
        assert [figure.get(key) for key in fields] == [rows[figure["name"]].get(key)
                                                       for key in fields]


@pytest.mark.parametrize("flags, failures, skipped", [
    ([], 2, 2), (["--fail_on=missing"], 3, 1), (["--fail_on=missing,inconclusive"], 4, 0)])
def test_junit_counts_its_testcases(written, sides, flags, failures, skipped):
    root = written(*sides, "--metrics=items_per_second", *flags).junit
    for element in (root, root[0]):
        assert [int(element.get(key)) for key in ("tests", "failures", "skipped")] == [
            6, failures, skipped]
    assert [len(root.findall(f".//{tag}")) for tag in ("testcase", "failure", "skipped")] == [
        6, failures, skipped]
    first = root.find(".//testcase")
    assert first.get("name") == "aes-gcm encrypt, 256-bit, 64 B, burst of 1: items_per_second"
    assert "the throughput went from 500/s to 400/s (-20.0%" in first[0].get("message")


def test_junit_tells_apart_cases_with_one_label(written, save):
    path = save([row(concurrency=most, load="rate", offered_rate=9) for most in (10, 20)])
    names = [each.get("name") for each in written(path, path).junit.iter("testcase")]
    assert len(set(names)) == len(names) == 4


def test_markdown_leads_with_the_verdict_and_folds_the_bulk(written, sides):
    page = written(*sides, "--metrics=items_per_second").markdown
    assert page.startswith("## p11bench: FAIL at a threshold of 5%\n\nThe gate fails because 1 "
                           "figure got worse by more than the threshold and 1 case is now failing.")
    unfolded = re.sub("<details>.*?</details>", "", page, flags=re.DOTALL)
    assert re.findall(r"burst of (\d)", unfolded) == ["1", "5"]
    assert "| hsm | Firmware | 0.0 | 7.8 |" in unfolded and "burst of 4" in page


def test_markdown_fits_a_comment_and_says_what_it_left_out(run, save):
    sizes = range(1, 2001)
    base = [row(payload_bytes=size) for size in sizes]
    new = [row(rate=1000 - size % 2 * (100 + size / 10), payload_bytes=size) for size in sizes]
    page = run("compare", save(base, "base.json"), save(results(new, rack="b"), "new.json"),
               "--format=markdown").out
    assert 50_000 < len(page.encode()) < 65_536
    assert "1,999 B" in re.search(r"\| hsm .*", page)[0] and "| rack |" in page
    left_out = re.findall(r"([\d,]+) of these [\d,]+ rows are left out", page)
    assert page.count("burst of 1") + sum(int(each.replace(",", "")) for each in left_out) == 4000


def test_every_format_shows_the_setups_and_the_warnings(written, sides):
    for text in written(*sides).all:
        assert "Firmware" in text and "7.8" in text and "cdiv" in text
        assert text.count("An invented throttled warning") == 1


@pytest.mark.parametrize("new, flag, fails", [
    (results(cases(STEADY, STEADY)), "--fail_on=missing,inconclusive", False),
    (results(cases(STEADY)), "--fail_on=inconclusive", False),
    (results(cases(STEADY)), "--fail_on=missing", True),
    (results(cases(STEADY, STEADY), complete=False), "--fail_on=missing", True),
    (results(cases([700, 705, 695], [350, 550, 450])), "--fail_on=missing", False),
    (results(cases(STEADY, [350, 550, 450])), "--fail_on=inconclusive", True),
    (results(cases(STEADY, STEADY, extra={"errors": 1})), "--threshold=5%", True),
])
def test_every_format_has_the_verdict_of_the_exit_status(written, save, new, flag, fails):
    done = written(save(cases(STEADY, STEADY), "base.json"), save(new, "new.json"), flag)
    word = "FAIL" if fails else "PASS"
    assert done.status == 3 * fails and done.json["verdict"] == word.lower()
    assert done.text.splitlines()[-1].startswith(word)
    assert done.markdown.startswith(f"## p11bench: {word}")
    assert (done.junit.get("failures") != "0") == fails
    assert all(("The gate fails because" in text) == fails for text in done.all)


def test_format_overrides_the_suffix_and_the_text_is_still_printed(run, sides, tmp_path):
    done = run("compare", *sides, "--format=markdown", "--out", tmp_path / "summary.json")
    assert (tmp_path / "summary.json").read_text("utf-8").startswith("## p11bench")
    assert done.out == run("compare", *sides).out


@pytest.mark.parametrize("flags, message", [
    (["--out=new.json"], "never overwrites"), (["--out=link.md"], "never overwrites"),
    (["--out=cut.json"], "never overwrites"), (["--out=wide.json"], "never overwrites"),
    (["--out=rows.csv", "--format=text"], "never overwrites"),
    (["--out=ok.md", "--out=nowhere/gate.md"], "there is no folder nowhere"),
    (["--out=.", "--format=json"], "it is a folder"), (["--out=gate.html"], "add --format"),
    (["--out=a.md", "--out=./a.md"], "twice"), (["--out="], "needs a value"),
    (["--out=a.md", "--out=b.xml", "--format=json"], "one --out"),
    ([f"--out={'x' * 300}.md"], "cannot write"),
])
def test_a_bad_out_is_refused_and_nothing_is_written(run, sides, tmp_path, monkeypatch, flags,
                                                     message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.md").symlink_to("base.json")
    (tmp_path / "cut.json").write_text(sides[0].read_text()[:400])
    (tmp_path / "wide.json").write_text(sides[0].read_text(), "utf-16")
    (tmp_path / "rows.csv").write_text("Running p11bench\nname,iterations,real_time,cpu_time\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run("compare", *sides, *flags)
    assert (done.status, done.out) == (2, "") and message in done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_earlier_output_is_replaced(written, sides):
    assert written(*sides).json["verdict"] == "fail"
    assert written(sides[0], sides[0]).json["verdict"] == "pass"


AWKWARD = ["|", "\\", "`", "<script>", "</details>", "]]>", "&amp;", "@octocat", "#1", "GH-1", "*",
           "[a](http://example.test)", "www.example.test", ":tada:", "\x00", "\x1b[2J", "\n", "\r",
           "\uffff", "\u202e", "é", " ", '"']


@given(strategies.lists(strategies.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join))
@example("".join(AWKWARD))
def test_labels_stay_text(tmp_path_factory, label):
    folder = tmp_path_factory.getbasetemp()
    warned = {"warnings": [{"code": label, "message": label}], "variant": {label: label}}
    new = results([row(label, 1, extra=warned)], failed=[absence(label, label, key_bits=128)],
                  **{f"x{label}": label})
    new["context"]["sources"][0]["token"] = f"x{label}"
    sides = (synthetic.save(folder / "base.json", results([row(label), row(label, key_bits=128)])),
             synthetic.save(folder / "new.json", new))
    texts = {name: p11bench("compare", *sides, "--metrics=items_per_second", f"--format={name}").out
             for name in ("text", "json", "markdown", "junit")}
    shown = json.loads(texts["json"])["warnings"][0]["message"]
    assert all(line.isprintable() for text in texts.values() for line in text.split("\n"))
    assert shown == label or not label.isprintable()
    assert [each.get("classname") for each in ElementTree.fromstring(
        texts["junit"].encode()).iter("testcase")] == [shown] * 2

    page = texts["markdown"]
    bare = re.sub(r"\\.|&#8288;|^#+ |^</?details>$|</?summary>", "", page, flags=re.MULTILINE)
    assert not re.search(r"[`*<>\[\]&@#]|://|www\.", bare)
    assert not re.search(r"@\w|#1|GH-1|:tada:", page)
    for table in re.findall(r"(?:^\|.*\n)+", bare, re.MULTILINE):
        assert len({line.count("|") for line in table.splitlines()}) == 1
    assert f"| failed: {shown} |" in re.sub(r"\\(.)|&#8288;", r"\1", page)
