"""Devices whose truth is known, and which used to earn false answers.

Each test reads the sentences as well as the fields. A device with a queue serves at its own pace
however busy this machine is, so its peak can be held to a few percent.
"""

import concurrent.futures
import ctypes
import json
import queue
import re
import time

import pytest

import cryptoki
from cases import ONE_TASK, measured, values
from servers.listener import Engines

NOISY = "--allow_busy_client"
LIGHT = (*ONE_TASK, NOISY, "--concurrency=1,10,50")
RSA = ("--algorithms=rsa-pkcs1-sign", "--operations=sign", "--key_bits=2048", NOISY)


def said(outcome, kind):
    """The one answer of that kind, with its details."""
    (answer,) = [each for each in outcome.results["answers"] if each["kind"] == kind]
    assert answer["text"] in outcome.stdout
    return " ".join([answer["text"], *answer.get("details", [])])


def numbers(pattern, text):
    found = re.search(pattern.replace("#", r"([\d,.]*\d)"), text)
    assert found, text
    return [float(each.replace(",", "")) for each in found.groups() if each]


def assert_sustains(outcome, rate):
    (peak,) = outcome.results["peaks"]
    assert peak["items_per_second"] == pytest.approx(rate, rel=0.05)
    assert values([peak], "saturated", "limited_by") == [(True, "device")]
    figures = numbers("^bench sustains #(?: to #)? requests a second", said(outcome, "peak"))
    assert min(figures) / 1.05 < rate < max(figures) * 1.05
    return peak


def report_on(p11bench, claim):
    (p11bench.folder / "sheet.csv").write_text(
        f"algorithm,operation,key_bits,throughput_per_s\naes-gcm,encrypt,256,{claim}\n")
    return p11bench("report", "results.json", "--reference=sheet.csv", "--out=report").stderr


def test_a_peak_is_never_below_what_a_longer_row_sustained(p11bench):
    outcome = p11bench("openssl", "--algorithms=rsa-pkcs1", "--operations=decrypt", NOISY,
                       "--key_bits=4096", "--concurrency=1,10,1000")
    longest = max(measured(outcome), key=lambda row: row["window_us"])
    (peak,) = outcome.results["peaks"]
    (held,) = [row for row in outcome.results["peak_runs"] if row["search"] == "peak"]
    assert longest["window_us"] < held["window_us"] or (
        peak.get("items_per_second_high", peak["items_per_second"]) * 1.02
        >= longest["items_per_second"])


@pytest.mark.parametrize("quirk, rate", [("", 2000), ("quota=500/1s", 500),
                                         ("late=0.5/200ms", 2000)])
def test_the_peak_is_what_a_device_sustains(p11bench, fake_hsm, quirk, rate):
    outcome = p11bench(fake_hsm(f"device=mid;{quirk}").uri(), *LIGHT)
    measured(outcome)
    peak = assert_sustains(outcome, rate)
    assert 0.95 * rate * 0.003 <= peak["threads_needed"] <= 50
    assert max(values(outcome.results["peak_runs"], "concurrency")) <= 50
    assert peak["two_process_ratio"] == pytest.approx(1, abs=0.1)


def test_the_peak_includes_the_upkeep_and_names_it(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;delay=C_DestroyObject:20ms").uri(), NOISY,
                       "--algorithms=aes-kw", "--operations=unwrap", "--key_bits=256",
                       "--concurrency=1,10,50")
    assert_sustains(outcome, 182)
    assert "includes the upkeep" in said(outcome, "peak")


def test_a_far_device_that_was_not_filled_has_a_lower_bound(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid").uri(name="near"),
                       fake_hsm("device=mid;round-trip=40ms").uri(name="far"),
                       *ONE_TASK, NOISY, "--concurrency=1,20")
    far = outcome.results["peaks"][1]
    assert values([far], "saturated", "limited_by", "verdict") == [(False, "load-limit", "unclear")]
    answer = said(outcome, "speed")
    assert answer.startswith("It is not known which of far and near") and "slower" not in answer
    assert 350 < numbers("at least # requests a second", answer)[0] <= 20 / 0.042
    assert 80 <= numbers("at least # threads to match near", answer)[0] < 110


def test_a_rate_that_was_kept_up_with_is_a_lower_bound(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid").uri(), *ONE_TASK, NOISY, "--rate=400",
                       "--duration=1s")
    assert values(outcome.results["peaks"], "saturated", "limited_by") == [(False, "load-limit")]
    assert re.match("bench sustains at least .* threads", said(outcome, "peak"))
    assert "peak_runs" not in outcome.results


def test_a_run_that_was_stopped_has_a_lower_bound(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("engines=3;delay=20ms").uri(), *ONE_TASK, NOISY, "--load=users",
                       "--concurrency=1,2,128", "--duration=1s", "--stop_if=p50:300ms")
    answer = said(outcome, "peak")
    assert numbers("^bench sustains at least #", answer)[0] <= 150
    # Whoever set a limit to spare the source is not told to load it harder.
    assert "--search" not in answer and "--concurrency" not in answer


def test_a_lock_in_the_library_is_not_held_against_the_device(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid;pool=1")
    outcome = p11bench(hsm.uri(), *LIGHT, "--key_storage=token", "--out=results.json")
    measured(outcome)
    assert values(outcome.results["peaks"], "saturated", "limited_by") == [(False, "process")]
    assert re.match("bench is limited by its library .* more processes", said(outcome, "process"))
    assert "sustains at least" in said(outcome, "peak")
    assert re.search(r"reaches at least 1\d% of the claim", report_on(p11bench, 2000))
    assert hsm.count("logins_good") == 2 and hsm.count("live_token_objects") == 0


def test_behind_a_lock_the_number_of_units_is_an_upper_bound(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;pool=1").uri(), *ONE_TASK, NOISY, "--search",
                       "--load=users", "--slo=p50:50ms", "--duration=1s", "--required_rate=1500")
    (capacity,) = outcome.results["capacity"]
    assert values([capacity], "limited_by", "certainty", "required_rate_verdict") == [
        ("process", None, "unknown")]
    assert re.search("You need at most . units. That assumes a fixed pool of callers",
                     said(outcome, "capacity"))


def test_under_a_cap_there_is_no_second_process(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid;pool=1;log-calls")
    outcome = p11bench(hsm.uri(), *ONE_TASK, NOISY, "--concurrency=1,10", "--max_rate=200")
    assert values(outcome.results["peaks"], "saturated", "limited_by") == [(False, "load-limit")]
    assert hsm.count("logins_good") == 1 and hsm.busiest_second() <= 200


def test_without_a_second_process_the_library_is_not_ruled_out(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;pool=1").uri(), *ONE_TASK, NOISY, "--search",
                       "--load=users", "--required_rate=5000", "--max_rate=3000", "--duration=1s")
    assert said(outcome, "process").startswith("bench may be limited by its library")
    assert "You need at most" in said(outcome, "capacity")
    assert "firm answer" not in outcome.stdout


def test_a_second_process_that_fails_fails_no_case(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid")
    run = p11bench.start(hsm.uri(), *LIGHT)
    run.wait_until(lambda: hsm.count("C_Encrypt") > 0)
    hsm.configure("device=mid;fault=C_EncryptInit:CKR_DEVICE_MEMORY")
    outcome = run.wait()
    measured(outcome)
    assert "was not measured from one more process" in outcome.stderr
    assert outcome.results["peaks"][0]["may_be_library"]


def test_a_saturation_keeps_to_a_pace_that_is_below_one_for_each_process(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid")
    start = time.monotonic()
    run = p11bench.start(hsm.uri() + "&processes=2", *ONE_TASK, NOISY, "--search", "--load=rate",
                         "--rate=1.5", "--duration=1s")
    run.wait_until(lambda: hsm.count("C_Encrypt") >= 25)
    # A busy machine can only make this longer.
    assert time.monotonic() - start > 10
    run.process.terminate()
    run.wait()


def test_a_rate_that_fell_behind_is_not_sustained_on_credit(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;quota=500/1s").uri(), *ONE_TASK, NOISY, "--rate=650",
                       "--concurrency=50")
    assert outcome.results["peaks"][0]["items_per_second"] == pytest.approx(500, rel=0.05)
    assert "--max_rate" not in said(outcome, "peak")


def test_one_load_that_ran_on_credit_is_not_said_to_be_sustained(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;quota=500/1s").uri(), *ONE_TASK, NOISY, "--load=users",
                       "--concurrency=16", "--duration=1s", "--warmup=0")
    assert re.match("bench served .* for a time. .* was not measured", said(outcome, "peak"))
    assert "threads_needed" not in outcome.results["peaks"][0]


def test_a_saturation_does_not_queue_its_way_into_stop_if(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("engines=1;delay=50ms").uri(), *ONE_TASK, NOISY, "--search",
                       "--stop_if=p90:400ms", "--duration=1s")
    measured(outcome)
    assert outcome.results["capacity"][0]["items_per_second"] == pytest.approx(20, rel=0.1)
    assert max(values(outcome.results["benchmarks"], "concurrency")) <= 4


def test_a_time_budget_leaves_room_for_the_peak(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid").uri(), *LIGHT, "--time_budget=8s")
    measured(outcome)
    assert outcome.results["context"]["complete"]
    assert outcome.results["peaks"][0]["items_per_second"] == pytest.approx(2000, rel=0.1)


def test_the_parts_of_a_mix_share_its_limit(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid;pool=2").uri(), NOISY, "--load=users",
                       "--mix=9:aes-gcm/encrypt,1:ecdsa/sign", "--concurrency=1,16",
                       "--duration=1s", "--out=results.json")
    again = p11bench("summary", "results.json", "--out=again.json")
    for results in outcome.results, json.loads((p11bench.folder / "again.json").read_text()):
        assert values(results["peaks"], "limited_by") == ["process"] * 3
    assert said(outcome, "process").split(".")[0] in again.stdout


def test_the_peak_is_found_between_two_loads(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid;round-trip=20ms;delay=8ms;engines=8;collapse=30/5")
    outcome = p11bench(hsm.uri(), *ONE_TASK, NOISY, "--load=users", "--concurrency=8,128",
                       "--out=results.json")
    assert max(values(measured(outcome), "items_per_second")) < 400
    assert outcome.results["peaks"][0]["items_per_second"] == pytest.approx(1000, rel=0.08)
    assert numbers(r"reaches #%", report_on(p11bench, 1000))[0] >= 88


@pytest.mark.parametrize("flags", [["--duration=3s"], ["--duration=3s", "--arrivals=poisson"],
                                   pytest.param([], marks=pytest.mark.long)])
def test_a_rate_above_what_a_slow_device_serves_is_never_met(p11bench, fake_hsm, flags):
    outcome = p11bench(fake_hsm("device=slow").uri(), *RSA, "--rate=9", "--slo=p90:1s",
                       "--required_rate=9", *flags)
    assert outcome.results["capacity"][0]["required_rate_verdict"] == "not-met"
    assert said(outcome, "capacity").startswith("bench alone falls short")


@pytest.mark.long
def test_a_fleet_is_sized_for_independent_arrivals(p11bench, fake_hsm):
    run = p11bench.start(fake_hsm("engines=1;delay=10ms").uri(), *ONE_TASK, NOISY, "--search",
                         "--slo=p99:50ms", "--required_rate=380", "--duration=4s")
    # Random arrivals decide how many runs the search needs, and each may take over a minute.
    outcome = run.wait(seconds=900)
    (capacity,) = outcome.results["capacity"]
    assert values([capacity], "load", "arrivals") == [("rate", "poisson")]
    # Seven are needed. Runs this short are off by a little, and a fixed pool would need four.
    assert numbers("You need (?:at most )?# units", said(outcome, "capacity"))[0] >= 6


@pytest.mark.long
def test_a_search_goes_below_one_request_a_second(p11bench, fake_hsm):
    run = p11bench.start(fake_hsm("engines=1;delay=C_Encrypt:1050ms").uri(), *ONE_TASK, NOISY,
                         "--search", "--load=rate", "--slo=p50:3s", "--duration=6s")
    # At a second for each request, a search takes minutes.
    outcome = run.wait(900)
    assert 0.5 < numbers("and carries # requests", said(outcome, "capacity"))[0] < 0.98


def test_few_requests_are_said_to_hide_rare_slow_answers(p11bench, fake_hsm):
    sources = (fake_hsm("device=mid").uri(name="a"),
               fake_hsm("device=mid;late=0.5/200ms").uri(name="b"))
    brief = p11bench(*sources, *ONE_TASK, NOISY, "--concurrency=1", "--duration=200ms")
    assert re.search("too few to show rare slow answers|^Too little was measured",
                     said(brief, "speed"))
    longer = p11bench(*sources, *ONE_TASK, NOISY, "--concurrency=1")
    assert min(values(measured(longer), "window_us")) > 2.5e6


def test_no_answer_has_a_ratio_without_an_interval(p11bench, fake_hsm):
    sources = [fake_hsm("device=mid;lognormal=0.8").uri(name=name) for name in "ab"]
    outcome = p11bench(*sources, *ONE_TASK, NOISY, "--load=users", "--concurrency=2",
                       "--duration=200ms", "--interleave=off")
    answer = said(outcome, "speed")
    assert answer.startswith("Too little was measured") and not re.search("times|%", answer)


class HsmCalls:
    """For a proxy with no limit of its own, which makes three calls for each request."""

    def __init__(self, module, slot):
        self._sessions = queue.SimpleQueue()
        with concurrent.futures.ThreadPoolExecutor(8) as threads:
            for session in threads.map(lambda _: cryptoki.Session(module, slot), range(40)):
                self._sessions.put(session)

    def serve(self):
        session = self._sessions.get()
        for _ in range(3):
            session.call("GenerateRandom", ctypes.create_string_buffer(8), 8)
        self._sessions.put(session)


@pytest.mark.parametrize("verdict, words", [("hsm", "The HSM is"), ("service", "The service is")])
def test_a_direct_caller_tells_the_service_from_its_hsm(p11bench, fake_hsm, kacls, verdict, words):
    hsm = fake_hsm("device=mid;engines=2;delay=10ms")
    with cryptoki.Module(hsm.module).initialized(hsm.token.environment) as module:
        # Either way the proxy serves a third of what the HSM does.
        kacls.engines = (HsmCalls(module, module.find_slot(hsm.label)) if verdict == "hsm"
                         else Engines(2, 0.03))
        outcome = p11bench(hsm.uri(name="hsm"), kacls.spec(), *ONE_TASK, "--payload=32", NOISY,
                           "--load=users", "--concurrency=1,24", "--duration=1s")
    (found,) = outcome.results["bottlenecks"]
    assert found["items_per_second"] == pytest.approx(200 / 3, rel=0.1)
    assert found["gives_out_first"] == verdict
    assert said(outcome, "bottleneck").startswith(f"{words} the bottleneck")


def test_a_simulated_delay_gives_an_upper_bound(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=mid").uri(), *ONE_TASK, NOISY, "--added_rtt=10ms",
                       "--concurrency=5", "--duration=20ms")
    assert "upper bound of what a real network gives" in said(outcome, "peak")


def test_a_load_that_mostly_failed_has_no_peak(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:CKR_DEVICE_ERROR:after=21:times=179")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--concurrency=200", "--benchmark_min_time=1x",
                       "--warmup=0")
    assert values(measured(outcome, status=1), "errors") == [179]
    assert outcome.results["peaks"] == [] and "sustains" not in outcome.stdout
