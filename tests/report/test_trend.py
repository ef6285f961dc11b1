"""--trend: the files are one set-up over time."""

import pytest

from p11bench_report.page.report import build_document
from program import judged, study_of
from synthetic import absence, capacity, results, row, warning


@pytest.fixture
def nights(save):
    """Each night is a list of rows, or the arguments of results()."""
    return lambda *each: [
        save(results(**(night if isinstance(night, dict) else {"rows": night}),
                     date=f"2026-03-{day:02}T02:00:00+01:00"), f"night{day}.json")
        for day, night in enumerate(each, 1)]


def opening(paths):
    return build_document(study_of(judged(paths[0].parent, "--trend", *paths))).opening


def at(rate, **fields):
    return [row(rate=rate, latencies=[1000] * 100, **fields)]


def test_five_nights_that_each_pass_the_gate_are_flagged(run, nights, read_csv, tmp_path):
    paths = nights(*(at(1000 * 0.97 ** night) for night in range(5)))
    assert [run("compare", *pair).status for pair in zip(paths, paths[1:])] == [0] * 4
    out = tmp_path / "out"
    done = run("report", "--trend", *reversed(paths), "--out", out)
    assert (done.status, done.err) == (
        0, "hsm is creeping slower: throughput fell by 11.5% over 5 runs.\n")
    readings = [each for each in read_csv(out / "trend.csv") if "items" in each["figure"]]
    assert [(each["date"][:13], each["file"], each["verdict"]) for each in readings] == [
        (f"2026-03-0{day}T01", f"night{day}.json", "creep") for day in range(1, 6)]
    assert "Mar 05" in (out / "charts" / "answer.svg").read_text()
    assert run("report", "--trend", *paths, "--fail_on=creep", "--out", out).status == 3
    assert run("report", "--trend", *paths, "--fail_on=creep", "--threshold=15%",
               "--out", out).status == 0


@pytest.mark.parametrize("rates, expected", [
    ([1000, 1002, 999, 1001, 1000], "hsm has not slowed by more than 5% over 5 runs."),
    ([1000, 1002, 999, 1001, 700], "hsm got slower on 2026-03-05: throughput fell by 30.0%."),
    ([1000, 1002, 800, 801, 800], "hsm got slower on 2026-03-03: throughput fell by 20.0%."),
    ([1000, 1100, 1210, 1331], "hsm has got faster: throughput rose by 33.1% over 4 runs."),
    ([1000, 800, 1100, 850, 900], "No creep was found in hsm over 5 runs, but none is ruled out."),
    ([500] * 3 + [1000] * 10 + [700] * 3,
     "hsm got slower on 2026-03-14: throughput fell by 30.0%."),
    ([1000, 500],
     "It takes 3 usable runs to tell whether hsm is getting slower, and there are 2."),
    ([1000, 850, 770], "hsm may be getting slower: throughput fell by 23% over 3 runs. It takes "
                       "more runs to tell that from scatter."),
])
def test_headline(nights, rates, expected):
    assert [answer.text for answer in opening(nights(*map(at, rates))).answers] == [expected]


def test_a_paced_load_creeps_in_its_latency_and_a_search_in_its_capacity(nights):
    paced = {"load": "rate", "offered_rate": 100, "arrivals": "uniform", "rate": 100}
    found = opening(nights(*({"rows": [row("a", latencies=[1000 * 1.05 ** night] * 100, **paced)],
                              "capacities": [capacity(1000 * 0.95 ** night, "b")]}
                             for night in range(5))))
    assert sorted(answer.text for answer in found.answers) == [
        "a is creeping slower: p90 latency rose by 21.6% over 5 runs.",
        "b is creeping slower: capacity fell by 18.5% over 5 runs."]


def test_a_busy_night_is_left_out_and_a_new_kernel_is_named(nights):
    found = opening(nights(*({"rows": at(1000), "kernel": "6.1"} for _ in range(4)),
                           {"rows": at(500, extra=warning("client-busy")), "kernel": "6.2"}))
    assert (found.answers[0].text, found.answers[0].tone) == (
        "hsm has not slowed by more than 5% over 4 runs. For 1 of its 2 figures, a slowdown is not "
        "ruled out.", "warn")
    assert "Kernel went from 6.1 to 6.2 on 2026-03-05" in found.trust[0].text
    assert found.trust[1].text.startswith("1 reading in night5.json could not be used")


STUCK = {"latency_p90_us": 5e6, "latency_lower_bounds": ["p90"], "unfinished": 400}
PACED = {"load": "rate", "offered_rate": 500, "arrivals": "uniform"}


@pytest.mark.parametrize("usual, last, expected", [
    (at(500, **PACED), at(100, extra=STUCK, **PACED), "hsm got slower on 2026-03-05: p90 latency"),
    (at(500), {"rows": [], "failed": [absence("CKR_DEVICE_ERROR")]}, "hsm now fails"),
    ({"rows": [], "capacities": [capacity(4000)]}, {"rows": [], "capacities": [capacity(None)]},
     "hsm now fails"),
])
def test_a_collapse_on_the_last_night_is_flagged(run, nights, tmp_path, usual, last, expected):
    done = run("report", "--trend", *nights(*[usual] * 4, last), "--fail_on=creep",
               "--out", tmp_path / "out")
    assert done.status == 3 and expected in done.err


def test_a_new_case_that_fell_is_not_passed_over(nights):
    (answer,) = opening(nights(at(1000), at(1000), *(at(1000) + at(rate, key_bits=128)
                                                     for rate in (1000, 100)))).answers
    assert answer.tone == "warn" and "changed by -90.0%" in answer.details[1]


def test_bad_input(run, nights, save, tmp_path):
    first, other = nights(at(1), at(1, key_bits=128))
    for arguments, message in (
            ([first], "several runs"), ([first, other], "in two files or more"),
            ([first, save(results(at(1), date="Monday"))], "results.json: --trend needs context"),
            ([first, other, "--baseline=hsm"], "--baseline does not go with --trend")):
        done = run("report", "--trend", *arguments, "--out", tmp_path / "out")
        assert done.status == 2 and message in done.err
    assert "needs --trend" in run("report", first, "--fail_on=creep", "--out", tmp_path).err
