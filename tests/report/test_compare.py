import re

import pytest

from synthetic import absence, capacity, repeated, results, row, warning


@pytest.fixture
def compare(run, save):
    return lambda base, new, *flags: run("compare", save(base, "base.json"), save(new, "new.json"),
                                         *flags)


@pytest.mark.parametrize("rate, flags, status", [
    (1000, [], 0), (2000, [], 0), (940, [], 3), (940, ["--threshold=10%"], 0),
    (950, ["--metrics=items-per-second"], 0), (949, ["--metrics=items_per_second"], 3),
])
def test_single_runs_gate_on_the_threshold_and_say_so(compare, rate, flags, status):
    done = compare([row(rate=1000)], [row(rate=rate)], *flags)
    assert done.status == status
    assert "cannot tell noise from change" in done.out


def test_slower_tail_alone_is_a_regression(compare):
    done = compare([row(latencies=[100] * 100)], [row(latencies=[100] * 80 + [150] * 20)])
    assert done.status == 3
    (line,) = [line for line in done.out.splitlines() if "REGRESSION" in line]
    assert "latency_p90_us" in line and "+50.0%" in line


@pytest.mark.parametrize("rates, status, verdict", [
    ([800, 805, 795], 3, "REGRESSION"), ([700, 1100, 900], 2, "inconclusive"),
    ([1001, 999, 1000], 0, "within threshold"), ([1300, 1310, 1290], 0, "improved"),
    ([800], 3, "REGRESSION"), ([940], 2, "inconclusive"),
])
def test_repetitions_must_support_the_slowdown(compare, rates, status, verdict):
    done = compare(repeated([1000, 1010, 990]), repeated(rates), "--metrics=items_per_second")
    assert done.status == status
    assert done.out.splitlines()[2].endswith(verdict)
    assert "cannot tell" not in done.out


def test_measured_before_and_now_failing(compare):
    done = compare([row()], results([], failed=[absence("C_Encrypt: CKR_DEVICE_ERROR")]))
    assert done.status == 3
    assert "now failing:\n  hsm: aes-gcm" in done.out and "CKR_DEVICE_ERROR" in done.out
    assert compare([row()], [row(extra={"errors": 2})]).status == 3


def test_what_new_can_no_longer_do_fails_the_gate(compare):
    done = compare([row(), row(concurrency=4)],
                   results([row()], skipped=[absence("no mechanism", concurrency=4)]))
    assert done.status == 3 and "no mechanism" in done.out.split("now failing:")[1]


@pytest.mark.parametrize("section, reason", [
    ("failed", "wrong bytes: a MAC does not match"), ("failed", "hung"), ("skipped", "no GCM")])
def test_a_search_that_ends_at_its_first_step_fails_the_gate(compare, section, reason):
    other = row(payload_bytes=1)
    base = results([other, row(load="users", concurrency=40, extra={"search": "confirm"})],
                   capacities=[capacity(1000)])
    done = compare(base, results([other], **{section: [absence(reason, load="users")]}))
    assert done.status == 3 and reason in done.out


def test_wrong_bytes_fail_the_gate_even_if_base_had_them(compare):
    both = results([row(algorithm="aes-cbc")], failed=[absence("wrong bytes: a bad tag")])
    assert compare(both, both).status == 3


@pytest.mark.parametrize("disturbance", [
    warning("client-busy"), {"client_busy": True, "core_wait_share": 0.5},
    {"client_paused_us": 100_000}], ids=["older file", "busy", "paused"])
def test_a_disturbed_client_draws_no_verdict_that_it_could_explain(compare, disturbance):
    disturbed = row(rate=500, extra=disturbance)
    for base, new, status in ([disturbed], [row(rate=800)], 0), ([row(rate=800)], [disturbed], 2):
        done = compare(base, new)
        assert done.status == status and "UNDECIDED" in done.out and "PASS" not in done.out
    assert compare([disturbed], [row(rate=100)]).status == 3


def test_what_max_rate_held_back_is_not_compared(compare):
    held = row(rate=50, extra={"warnings": [{"code": "max-rate", "message": "..."}]})
    done = compare([row(rate=1000), row("other")], [held, row("other")])
    assert done.status == 0 and "--max_rate held the load back" in done.out


def test_a_lower_bound_can_regress_and_cannot_improve(compare):
    def bound(p90):
        return row(extra={"latency_p90_us": p90, "latency_lower_bounds": ["p90"]})

    base = row(extra={"latency_p90_us": 1000})
    assert compare([base], [bound(2000)]).status == 3
    done = compare([base], [bound(500)])
    assert "> 500" in done.out and "0 improved" in done.out
    assert compare([bound(500)], [base]).status == 0


def test_one_sided_cases_are_listed_and_do_not_gate(compare):
    old_failure = absence("hung", concurrency=5)
    base = results([row(), row(concurrency=2), row("gone")], failed=[old_failure])
    new = results([row(), row(concurrency=3)], failed=[old_failure], complete=False)
    done = compare(base, new)
    assert done.status == 0
    only_base, only_new = done.out.split("Only in BASE:")[1].split("Only in NEW:")
    assert "burst of 2" in only_base and "gone:" in only_base
    assert "burst of 3" in only_new and "NEW is partial" in done.out


def test_two_sources_of_one_file_match_despite_fields_that_one_lacks(run, save):
    path = save([row("openssl", extra={"variant": {"wrap": "native"}}),
                 row(rate=500, key_storage="token", added_rtt_us=5000,
                     extra={"variant": {"wrap": "composed"}})], "odd:name.json")
    done = run("compare", f"{path}:openssl", f"{path}:hsm")
    assert done.status == 3
    for flag in ("-50.0%", "token keys against in-memory", "5 ms against none"):
        assert flag in done.out
    assert re.search(r"Variant: wrap \(aes-gcm\) +native +composed\n", done.out)
    assert run("compare", path, path).status == 0
    assert "the sources are 'openssl', 'hsm'" in run("compare", f"{path}:luna", path).err


@pytest.mark.parametrize("other", [{"key_storage": "token"}, {"added_rtt_us": 5000},
                                   {"hash": "sha256"}, {"payload_bytes": 65}])
def test_unlike_cases_are_not_compared(compare, other):
    done = compare([row(hash="sha1")], [row(rate=1, **{"hash": "sha1"} | other)])
    assert done.status == 2
    assert "no figure in common" in done.err


@pytest.mark.parametrize("rate, status", [(199, 0), (150, 3), (None, 3)])
def test_search_capacities_are_matched_and_steps_ignored(compare, rate, status):
    def searched(found, step_rate):
        step = row(rate=step_rate, load="users", concurrency=8, extra={"search": "step"})
        return results([step], capacities=[capacity(found)])

    done = compare(searched(200, 1000), searched(rate, 10))
    assert done.status == status
    assert "capacity at p90:250ms" in done.out and "8 users" not in done.out


def swept(verdicts):
    """The rows are the same whatever the verdicts, so that only the capacity can gate."""
    top = max((users for users, verdict in verdicts.items() if verdict == "met"), default=None)
    return results(
        [row(), *(row(rate=100 * users, load="users", concurrency=users) for users in verdicts)],
        capacities=[capacity(top and 100 * top, extra={"searched": False, "loads": [
            {"level": users, "verdict": verdict} for users, verdict in verdicts.items()]}
            | ({"max_concurrency": top} if top else {}))])


@pytest.mark.parametrize("verdicts, status, text", [
    ({1: "too-slow", 2: "too-slow"}, 3, "no load meets the limit; BASE carried 200/s"),
    ({1: "met", 2: "too-slow"}, 0, "went from 200/s to 100/s"),
    ({8: "too-slow"}, 0, "only loads above BASE's capacity"),
    ({1: "too-few-samples"}, 0, "too few requests"),
    ({1: "client-saturated"}, 0, "client could not keep up"),
])
def test_a_sweep_that_loses_its_capacity_fails_the_gate(compare, verdicts, status, text):
    done = compare(swept({1: "met", 2: "met"}), swept(verdicts))
    assert done.status == status and text in done.out


def test_missing_percentile_is_reported(compare):
    done = compare([row()], [row(latencies=[5] * 3)])
    assert (done.status, "no latency_p90_us in NEW" in done.out) == (0, True)


@pytest.mark.parametrize("flag, message", [
    ("--threshold=5", "as in 5%"), ("--threshold=-5%", "as in 5%"),
    ("--metrics=latency_p9_us", "latency_p90_us"), ("--thresh=5%", "did you mean '--threshold'"),
    ("--fail_on=mising", "write missing, inconclusive"), ("--fail_on=", "needs a value"),
    ("--format=html", "junit"),
])
def test_bad_flags(compare, flag, message):
    done = compare([row()], [row()], flag)
    assert done.status == 2 and message in done.err


def test_a_large_change_with_no_interval_has_two_digits(compare):
    assert " +1100% " in compare([row(rate=10)], [row(rate=123)]).out


def test_help_opens_with_examples(run):
    assert run("compare", "--help").out.startswith("Examples:\n  p11bench compare before.json")


def test_the_text_names_figures_and_has_one_confidence_level(compare):
    done = compare(repeated([1000, 1010, 990]), repeated([800, 805, 795]),
                   "--metrics=items_per_second,real_time,latency_p99_us")
    for name in ("throughput", "burst time", "p99 latency"):
        assert f"burst of 1  {name}  " in done.out
    assert "confidence" not in done.out and "Among 3 intervals" in done.out
    assert done.out.splitlines()[-2:] == [
        "The gate fails because 3 figures got worse by more than the threshold.",
        "FAIL at a threshold of 5%: 3 regressed, 0 now failing, 0 inconclusive, 0 improved, "
        "0 within the threshold."]
