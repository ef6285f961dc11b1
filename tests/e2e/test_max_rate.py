"""No second holds more than --max_rate, whatever the calls are for."""

import time

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal, values, warning_codes
from pacing import busiest_second

MANY_KEYS = (*ONE_TASK, "--rate=10", "--duration=200ms", "--warmup=0")


@pytest.mark.parametrize("load, processes", [
    (("--concurrency=10,50",), 1),
    (("--concurrency=1,20,1000",), 3),
    (("--load=users", "--concurrency=30"), 1),
    (("--load=users", "--concurrency=30"), 3),
    (("--rate=100000", "--arrivals=poisson"), 2),
    (("--search", "--concurrency=4", "--duration=10ms"), 1),
    (("--search", "--load=rate", "--slo=p50:1s", "--duration=10ms"), 1),
])
def test_no_load_exceeds_it(p11bench, fake_hsm, load, processes):
    hsm = fake_hsm("log-calls")
    outcome = p11bench(hsm.uri(processes=processes), *ONE_TASK, "--duration=1200ms", "--warmup=0",
                       *load, "--max_rate=50")
    assert set(values(measured(outcome), "rate_limit")) == {50}
    assert 20 < hsm.busiest_second() <= 50
    assert set(values(outcome.results["capacity"], "limited_by")) <= {"load-limit", "client"}


def test_a_rate_at_the_cap_is_delivered(p11bench, fake_hsm):
    (row,) = measured(p11bench(fake_hsm().uri(), *ONE_TASK, "--rate=100", "--max_rate=100",
                               "--duration=2s", "--warmup=0"))
    assert row["requests"] >= 180


def test_a_backlog_gains_nothing_from_the_allowance_for_jitter(p11bench, fake_hsm):
    hsm = fake_hsm("log-calls;freeze=2s/4s")
    p11bench(hsm.uri(), *ONE_TASK, "--rate=40", "--max_rate=40", "--concurrency=4",
             "--duration=6s", "--warmup=0")
    # Two whole batches within 999 ms would be 80.
    assert hsm.busiest_second(second=0.999) < 60


def test_processes_that_sit_out_leave_their_share_to_the_others(p11bench, fake_hsm):
    hsm = fake_hsm("log-calls")
    rows = measured(p11bench(hsm.uri(processes=4), *ONE_TASK, "--load=users", "--max_rate=100",
                             "--concurrency=4,1,2", "--duration=1s", "--warmup=0"))
    assert min(values(rows, "requests")) > 60 and hsm.busiest_second() <= 100


@pytest.mark.parametrize("storage", ["session", "token"])
def test_keys_are_made_tried_and_removed_within_it(p11bench, fake_hsm, token, storage):
    hsm = fake_hsm("log-calls")
    measured(p11bench(hsm.uri(), *MANY_KEYS, "--keys=60", f"--key_storage={storage}",
                      "--max_rate=80"))
    assert hsm.busiest_second() <= 80 and token.objects() == []


def test_a_services_keys_are_too(p11bench, relay):
    times = []
    relay.tamper = lambda name, reply: times.append(time.monotonic()) or reply
    measured(p11bench(relay.spec(), *MANY_KEYS, "--keys=30", "--max_rate=40"))
    assert len(times) > 120 and busiest_second(times) <= 40


def test_the_estimate_counts_the_keys(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm().uri(), *MANY_KEYS, "--keys=3000", "--max_rate=20",
                       "--time_budget=5m")
    assert "cannot fit into a --time_budget" in refusal(outcome)


@pytest.mark.parametrize("fault", ["C_Encrypt:CKR_DEVICE_ERROR", "C_Encrypt:crash:after=25"])
def test_set_up_that_keeps_failing_and_new_runners_keep_it(p11bench, fake_hsm, fault):
    hsm = fake_hsm(f"log-calls;fault={fault}")
    assert p11bench(hsm.uri(), *ONE_TASK, "--concurrency=40,41", "--max_rate=50").status == 1
    assert hsm.count("C_Encrypt") > 10 and hsm.busiest_second() <= 50


def test_checks_after_the_load_keep_it(p11bench, fake_hsm, token):
    # Only the token can open what an existing key encrypted.
    token.add_aes_key("mine")
    hsm = fake_hsm("log-calls")
    measured(p11bench(hsm.uri(key="mine"), *ONE_TASK, "--rate=200", "--max_rate=200",
                      "--duration=2s", "--warmup=0"))
    assert hsm.count("C_Decrypt") > 20 and hsm.busiest_second() <= 200


def test_waiting_is_no_part_of_the_start_up_times(p11bench, fake_hsm):
    # Finding the token takes several calls, which at this cap are over 100 ms apart.
    outcome = p11bench(fake_hsm().uri(), *ONE_TASK, *BRIEF, "--concurrency=1", "--max_rate=9")
    assert outcome.results["context"]["sources"][0]["start_up_us"]["find_token"] < 400_000


def test_a_cap_too_low_to_share_is_refused(p11bench, fake_hsm):
    hsm = fake_hsm()
    assert "3 processes" in refusal(p11bench(hsm.uri(processes=3), *MANY_KEYS, "--rate=1",
                                             "--max_rate=2"))
    assert hsm.count("C_Initialize") == 0


def test_estimate_counts_the_gaps_between_bursts(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--concurrency=100", "--max_rate=100",
                       "--repetitions=10", "--time_budget=15s")
    assert outcome.status == 2 and "--time_budget" in outcome.stderr


def test_users_who_were_held_back_are_no_capacity(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--load=users", "--concurrency=20", "--max_rate=100",
                       "--slo=p50:1s", "--duration=1s")
    (capacity,) = outcome.results["capacity"]
    assert measured(outcome) and "max_concurrency" not in capacity
    assert "up to 20 users" not in outcome.stdout


def test_users_held_by_max_rate_get_a_warning_and_no_ratio(p11bench):
    outcome = p11bench("openssl", "null", *ONE_TASK, "--load=users", "--concurrency=2",
                       "--max_rate=100", *BRIEF)
    assert all("max-rate" in warning_codes(row) for row in measured(outcome))
    assert values(outcome.results["comparisons"], "ratio") == [None]
