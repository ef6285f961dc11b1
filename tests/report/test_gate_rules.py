"""What --fail_on counts, and what compare tells of the two set-ups."""

import json

import pytest

from synthetic import absence, capacity, partial, repeated, results, row, timed_row, warning


@pytest.fixture
def gate(run, save):
    def judged(base, new, *flags):
        done = run("compare", save(base, "base.json"), save(new, "new.json"), "--format=json",
                   *flags)
        found = json.loads(done.out)
        assert done.status == {"pass": 0, "undecided": 2, "fail": 3}[found["verdict"]]
        return found
    return judged


def searched(users, **extra):
    confirmed = row(rate=200, load="users", concurrency=users, extra={"search": "confirm"} | extra)
    return results([row(), confirmed], capacities=[capacity(200)])


@pytest.mark.parametrize("base, new, flags, fields", [
    ([row(), row(concurrency=2)], [row()], [], {"concurrency": 2, "kind": "case"}),
    ([row(), row("gone")], [row()], [], {"source": "gone", "reason": "NEW does not have it"}),
    ([row()], [row(rate=1000, latencies=[5] * 3)], [], {"metric": "latency_p90_us"}),
    ([row(), row(key_bits=128)], [row(), row(key_bits=128, extra=warning("max-rate"))], [],
     {"key_bits": 128}),
    ([row(), timed_row()], results([row()], partials=[partial("hung")]), [],
     {"offered_rate": 500, "concurrency": 1000, "reason": "cut short in NEW"}),
    (searched(40), [row()], [], {"kind": "capacity", "slo": "p90:250ms"}),
    (searched(40), [row()], ["--metrics=latency_p90_us"], {"kind": "capacity"}),
], ids=["case", "source", "figure", "held", "cut-short", "search", "search-by-latency"])
def test_missing_fails_only_on_request(gate, base, new, flags, fields):
    assert gate(base, new, *flags)["verdict"] == "pass"
    found = gate(base, new, "--fail_on=missing", *flags)
    assert found["failed_on"] == ["missing"]
    (missing,) = found["missing"]
    assert missing.items() >= fields.items()


@pytest.mark.parametrize("base, new", [
    ([row()], [row(), row(concurrency=2)]),
    (results([row()], skipped=[absence("no mechanism", key_bits=128)]), [row()]),
    ([row(latencies=[5] * 3)], [row(latencies=[5] * 3)]),
    (searched(40), searched(44)), (searched(40, errors=1), searched(44)),
    (results([row()], complete=False), [row()]),
], ids=["only-in-new", "never-measured", "no-percentile", "search-loads", "failed-search-load",
        "partial-base"])
def test_what_base_did_not_measure_or_a_search_chose_is_not_missing(gate, base, new):
    found = gate(base, new, "--fail_on=missing,inconclusive")
    assert (found["verdict"], found["missing"]) == ("pass", [])


def test_an_interrupted_run_may_lack_repetitions(gate):
    sides = [row()], results([row()], complete=False)
    assert "NEW's run did not finish" in gate(*sides)["summary"]
    assert gate(*sides, "--fail-on=missing")["failed_on"] == ["interrupted"]


def test_sources_that_were_not_picked_are_not_missing(run, save):
    base, new = save([row(), row("other", key_bits=128)], "base.json"), save([row()], "new.json")
    assert run("compare", f"{base}:hsm", new, "--fail_on=missing").status == 0
    assert run("compare", base, new, "--fail_on=missing").status == 3


def test_nothing_in_common_never_passes(run, save):
    base, new = save([row()], "base.json"), save([row(key_bits=128)], "new.json")
    assert run("compare", base, new, "--fail_on=inconclusive").status == 2
    done = run("compare", base, new, "--fail_on=missing")
    assert done.status == 3 and done.out.endswith("0 within the threshold, 1 missing.\n")


@pytest.mark.parametrize("new, doubt", [
    (repeated([700, 1100, 900]), "noise"),
    ([row(rate=500, extra=warning("client-busy"))], "client")])
def test_inconclusive_fails_only_on_request(gate, new, doubt):
    sides = repeated([1000, 1010, 990]), new, "--metrics=items_per_second"
    assert gate(*sides, "--fail_on=missing")["verdict"] == "undecided"
    found = gate(*sides, "--fail_on=inconclusive", "--fail_on=missing")
    assert found["summary"] == ("The gate fails because 1 figure is inconclusive "
                                "(--fail_on=inconclusive).")
    assert found["figures"][0]["doubt"] == doubt


@pytest.fixture
def setup_changes(gate):
    def between(*sides):
        documents = [results([row()], **context) for _, context in sides]
        for document, (details, _) in zip(documents, sides):
            document["context"]["sources"][0] |= details
        return [(each["what"], each.get("base"), each["new"])
                for each in gate(*documents)["setup_differences"]]
    return between


def test_setup_changes_are_in_the_readers_words(setup_changes):
    assert setup_changes(
        ({"serial": "1"}, {"rack": "a"}),
        ({"serial": "2", "firmware": "7.8", "spec": "pkcs11:token=x?workers=4"},
         {"kernel": "Linux 6", "window_scale": 0.25, "rack": "b"})) == [
        ("Firmware", "0.0", "7.8"), ("Serial", "1", "2"), ("Option workers", "not set", "4"),
        ("Kernel", None, "Linux 6"),
        ("Share of each window that the time budget left", "100%", "25%"), ("rack", "a", "b")]


def test_what_differs_in_every_run_is_no_setup_change(setup_changes):
    assert setup_changes(*(
        ({"kind": "softhsm", "serial": text, "spec": text, "slot_description": text,
          "start_up_us": {"login": len(text)}},
         {"date": text, "command": text, "executable": text, "mhz_per_cpu": len(text),
          "plan_digest": text, "load_avg": [len(text)]}) for text in ("one", "other"))) == []


def test_a_variant_that_one_side_lacks_shows_though_the_searches_share_no_load(gate):
    found = gate(searched(40), searched(44, variant={"cdiv": "yes"}))
    assert found["setup_differences"] == [{"source": "hsm", "base_source": "hsm", "what": "Variant",
                                           "variant": "cdiv", "algorithms": ["aes-gcm"],
                                           "new": "yes"}]


def test_each_cause_of_warnings_is_told_once_for_a_side(gate):
    def rows(code):
        return [each for source in "ab" for size in (1, 2, 3)
                for each in repeated([9, 9], source=source, concurrency=size, extra=warning(code))]

    step = row("a", load="users", extra=warning("few-samples") | {"search": "step"})
    found = gate(rows("drift"), rows("throttled") + [step])
    assert [(each["side"], each["code"], each["cases"], each["sources"])
            for each in found["warnings"]] == [("base", "drift", 6, ["a", "b"]),
                                               ("new", "throttled", 6, ["a", "b"])]
