"""Weighted parts under one load, and the units that a required rate needs."""

import json
import math

import pytest

from cases import BRIEF, LOADS, listed, measured, refusal, values, warning_codes

MIX = "--mix=75:aes-gcm/decrypt/256/32,25:hmac-sha256/sign"
SLOW_SIGNING = "delay=C_Sign:30ms"
PLAN = """
description = "Our <b>traffic</b>"
slo = "p50:20ms"
load = "users"
concurrency = 2
duration = "400ms"
warmup = "0s"

[[workload]]
[[workload.mix]]
weight = 3
algorithm = "aes-gcm"
operation = "decrypt"
payload = 32

[[workload.mix]]
weight = 1
algorithm = "hmac-sha256"
operation = "sign"
"""


@pytest.mark.parametrize("load", LOADS)
def test_the_whole_and_each_part_have_a_row_on_every_source(p11bench, load):
    rows = measured(p11bench("openssl", "softhsm", "null", MIX, *LOADS[load], "--duration=60ms",
                             "--interleave=off"))
    assert values(rows, "algorithm", "operation", "weight", "verified") == [
        (*task, verified) for verified in ("known-answer", "openssl", "none")
        for task in (("aes-gcm", "decrypt", 75), ("hmac-sha256", "sign", 25), ("mix", "all", None))]
    for *parts, whole in (rows[:3], rows[3:6], rows[6:]):
        assert values(parts, "mix") == [whole["name"]] * 2
        for figure in ("requests", "checked_outputs", "bytes_per_second"):
            assert sum(values(parts, figure)) == pytest.approx(whole[figure])
        # A round of 100 requests keeps the weights, and a window can cut two for each worker.
        assert abs(parts[1]["requests"] - whole["requests"] / 4) <= 40 * whole["workers"]
    assert min(values(rows[:6], "checked_outputs")) > 0


def test_parts_that_make_keys_or_sessions_share_a_load(p11bench, fake_hsm):
    hsm = fake_hsm()
    rows = measured(p11bench(hsm.uri(), "--mix=1:aes-kw/unwrap,1:key-lifecycle/population:2,"
                             "1:session,1:sha256/digest/0/1KiB/chunk:100,1:envelope-leased/encrypt",
                             "--concurrency=2", "--benchmark_min_time=50x", "--warmup=0"))
    assert values(rows, "requests") == [20] * 5 + [100]
    assert values(rows, "round_trips")[3:5] == [12, 0]
    assert hsm.count("live_session_objects") == hsm.count("open_sessions") == 0


def test_a_limit_holds_for_each_part_unless_it_has_its_own(p11bench, fake_hsm):
    hsm = fake_hsm(SLOW_SIGNING)
    plan = p11bench.folder / "plan.toml"
    plan.write_text(PLAN)
    outcome = p11bench(hsm.uri(), "--plan=plan.toml", "--allow_busy_client")
    assert measured(outcome, status=3)[-1]["latency_p50_us"] < 20_000
    assert values(outcome.results["capacity"], "algorithm", "met", "failed_part") == [
        ("mix", False, "hmac-sha256/sign/bits:256/bytes:64")]
    assert outcome.results["context"]["description"] == "Our <b>traffic</b>"

    plan.write_text(PLAN + 'slo = "p50:10s"\n')
    outcome = p11bench(hsm.uri(), "--plan=plan.toml", "--load=burst", "--concurrency=1",
                       "--benchmark_min_time=40x", "--required_rate=2500", "--headroom=30%",
                       "--spares=1")
    assert values(measured(outcome), "part_slo") == [None, ["p50:10s"], None]
    capacity, = outcome.results["capacity"]
    units = math.ceil(2500 / (capacity["items_per_second"] * 0.7))
    assert capacity["units_needed"] == units + 1
    assert f"2,500/s with 30% headroom needs at most {units}, plus 1 spare." in outcome.stdout
    assert "This assumes that units add up." in outcome.stdout


def test_a_part_that_stalls_has_its_own_unfinished_requests(p11bench, fake_hsm):
    hsm = fake_hsm("rendezvous=C_Sign:99:after=12:give-up=400ms")
    decrypt, sign, whole = measured(p11bench(hsm.uri(), MIX, "--load=users", "--concurrency=2",
                                             "--duration=200ms", "--warmup=0"))
    assert values([decrypt, sign, whole], "unfinished") == [0, 2, 2]
    assert "overdue" in warning_codes(sign) and "overdue" not in warning_codes(decrypt)


def test_a_window_that_lacks_a_part_says_so(p11bench):
    rows = measured(p11bench("null", MIX, "--concurrency=1", "--benchmark_min_time=1x"))
    assert len(rows) == 2 and "off-mix" in warning_codes(rows[-1])


def test_a_source_that_lacks_a_part_skips_the_mix(p11bench, fake_hsm):
    outcome = p11bench("openssl", fake_hsm("absent=CKM_SHA256_HMAC").uri(), MIX,
                       "--concurrency=1", *BRIEF)
    assert set(values(measured(outcome), "source")) == {"openssl"}
    skipped, = outcome.results["skipped"]
    assert skipped["algorithm"] == "mix" and "hmac-sha256/sign" in skipped["reason"]


def test_wrong_bytes_in_one_part_withdraw_the_mix_and_that_algorithm(p11bench, fake_hsm):
    (p11bench.folder / "plan.toml").write_text(f"""
        concurrency = 1
        warmup = 0
        benchmark_min_time = "100x"
        [workload.before]
        algorithms = ["hmac-sha256", "aes-gcm"]
        operations = ["sign", "decrypt"]
        key_bits = 256
        [workload.mixed]
        mix = "{MIX.partition("=")[2]}"
        repetitions = 3
        """)
    command = (fake_hsm("fault=C_Sign:corrupt:after=150").uri(), "--plan=plan.toml", "--out=r.json")
    for resume in ((), ("--resume",)):
        outcome = p11bench(*command, *resume)
        assert values(measured(outcome, status=1), "algorithm", "workload") == [
            ("aes-gcm", "before")]
        assert values(outcome.results["withdrawn"], "algorithm") == [
            "hmac-sha256", "aes-gcm", "hmac-sha256", "mix"]


def test_a_mix_resumes_with_its_parts_and_their_limits(p11bench):
    command = ("null", "--mix=1:aes-gcm/encrypt/slo:p50:1s,1:rsa-oaep/decrypt/oaep_hash:sha1",
               "--slo=p50:2s", "--concurrency=1", "--benchmark_min_time=100x", "--repetitions=2",
               "--out=r.json")
    first = p11bench(*command)
    measured(first)
    (p11bench.folder / "r.json").write_text(json.dumps(
        {**first.results, "benchmarks": first.results["benchmarks"][:3]}, sort_keys=True))
    again = p11bench(*command, "--resume")
    measured(again)
    assert values(again.results["benchmarks"], "name", "mix") == values(
        first.results["benchmarks"], "name", "mix")
    assert values(again.results["capacity"], "met") == [True]


def test_the_same_traffic_has_the_same_name(p11bench):
    (p11bench.folder / "plan.toml").write_text(PLAN)
    same = listed(p11bench, "softhsm", "--plan=plan.toml")
    assert listed(p11bench, "softhsm", "--plan=plan.toml", MIX) == same
    assert listed(p11bench, "softhsm", "--plan=plan.toml",
                  "--mix= 25% : HMAC-SHA256/sign, 75%:aes_gcm/decrypt//32B,") == same
    assert listed(p11bench, "softhsm", "--plan=plan.toml", MIX.replace("25:", "26:")) != same
    assert len(listed(p11bench, "softhsm", "--plan=plan.toml", "--keys=1,9",
                      "--key_lookup=once,per-request")) == 4


def test_a_part_that_a_setting_does_not_touch_has_a_row_in_each_mix(p11bench):
    outcome = p11bench("openssl", "softhsm", "--mix=1:aes-gcm/decrypt,1:sha256",
                       "--key_lookup=once,per-request", "--concurrency=1", *BRIEF)
    rows = measured(outcome)
    assert len(set(values(rows, "name"))) == len(rows) == 9
    assert values(rows[3:], "mix_setup").count("lookup:per-request") == 1
    assert len(outcome.results["comparisons"]) == 6


@pytest.mark.parametrize("flags, words", [
    ("--mix=0:aes-gcm/encrypt,1:sha256", "part '0:aes-gcm/encrypt': its weight"),
    ("--mix=-1:aes-gcm/encrypt", "part '-1:aes-gcm/encrypt': its weight"),
    ("--mix=nan:aes-gcm/encrypt", "its weight"),
    ("--mix=aes-gcm/encrypt", "part 'aes-gcm/encrypt': it has no weight"),
    ("--mix=1:aes-gcn/encrypt", "did you mean 'aes-gcm'"),
    ("--mix=1:aes-gcm/sign", "aes-gcm has no operation 'sign'"),
    ("--mix=1:aes-gcm/encrypt/4096", "aes-gcm has no size '4096'"),
    ("--mix=1:rsa-oaep/decrypt/2048/1KB", "part '1:rsa-oaep/decrypt/2048/1KB': a 2048-bit key"),
    ("--mix=1:sha256/keys:5", "keys does not apply to sha256"),
    ("--mix=1:sha256,2:sha256", "twice"),
    ("--mix=1:login", "would log the other parts out"),
    ("--mix=1:sha256 --algorithms=sha256", "not both"),
    ("--keys=100001", "--keys"),
    ("--headroom=100%", "--headroom"),
    ("--payload=1GiB --algorithms=sha256", "--chunk"),
])
def test_a_bad_mix_is_refused_by_name(p11bench, flags, words):
    assert words in refusal(p11bench("null", *flags.split()))


@pytest.mark.parametrize("change, words", [
    (("weight = 1\n", ""), "line 16: the mix's part 'hmac-sha256' has no weight"),
    (("weight = 1", "wieght = 1"), "did you mean 'weight'"),
    (("payload = 32", "payload = [32, 64]"), "line 14: 'payload' takes one value"),
])
def test_a_bad_part_in_a_plan_is_refused_with_its_line(p11bench, change, words):
    (p11bench.folder / "plan.toml").write_text(PLAN.replace(*change))
    assert words in refusal(p11bench("null", "--plan=plan.toml"))


def test_a_part_with_no_limit_must_still_succeed(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Sign:CKR_DEVICE_ERROR:after=12")
    outcome = p11bench(hsm.uri(), "--mix=80:aes-gcm/encrypt/slo:p50:10s,20:hmac-sha256/sign",
                       "--concurrency=1", "--benchmark_min_time=500x", "--required_rate=10")
    capacity, = outcome.results["capacity"]
    assert not capacity["met"] and capacity.get("units_needed") is None
    assert capacity["failed_part"].startswith("hmac-sha256/sign")


def test_a_mix_may_be_typed_in_several_flags(p11bench):
    listed = [p11bench("null", *flags, "--benchmark_list_tests").stdout for flags in (
        ["--mix=7:aes-gcm/decrypt/keys:2,3:aes-gcm/encrypt"],
        ["--mix=70%:aes-gcm/decrypt/keys=2", "--mix=30%:aes-gcm/encrypt"])]
    assert listed[0] == listed[1] != ""


@pytest.mark.parametrize("mix, words", [
    ("70%:aes-gcm/decrypt,20%:aes-gcm/encrypt", "add up to 90"),
    ("8:rsa-oaep/unwrap", "or write rsa-oaep-wrap/unwrap"),
    ("70:aes-gcm:decrypt", "as in aes-gcm/decrypt"),
    ("70:aes-gcm/decrypt/keys:5,000", "write 5000")])
def test_a_likely_slip_is_named(p11bench, mix, words):
    outcome = p11bench("null", f"--mix={mix}")
    assert outcome.status == 2 and words in outcome.stderr


def test_a_pass_with_few_samples_is_not_called_narrow(p11bench):
    outcome = p11bench("null", "--mix=9:aes-gcm/decrypt,1:aes-gcm/encrypt", "--concurrency=1",
                       "--slo=p90:10s", "--benchmark_min_time=200x", "--allow_busy_client")
    assert "too few to be sure" in outcome.results["capacity"][0]["note"]
