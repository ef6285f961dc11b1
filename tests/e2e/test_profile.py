"""p11bench profile, on devices whose truth is known."""

import re

import pytest

from cases import ONE_TASK, measured, refusal, values

NOISY = "--allow_busy_client"
RSA = ("--algorithms=rsa-pkcs1-sign", "--operations=sign", "--key_bits=2048", NOISY)
# Slow enough that this machine's own delays are small beside it.
FOUR_ENGINES = "hardware-slot;remote;engines=4;delay=40ms;round-trip=20ms"


def said(outcome):
    (answer,) = [each for each in outcome.results["answers"] if each["kind"] == "profile"]
    assert answer["text"].replace(". ", ".\n") in outcome.stdout
    return answer["text"]


def diagnosis(outcome):
    measured(outcome)
    (found,) = outcome.results["diagnoses"]
    return found


def test_it_names_the_round_trip_the_engines_and_the_threads(p11bench, fake_hsm):
    device = fake_hsm(FOUR_ENGINES)
    outcome = p11bench("profile", device.uri(name="lab"), *ONE_TASK, NOISY, "--out=results.json")
    found = diagnosis(outcome)
    assert values([found], "source", "limited_by", "engines") == [("lab", "device", 4)]
    assert found["round_trip_us"] == pytest.approx(20_000, rel=0.15)
    assert found["two_process_ratio"] == pytest.approx(1, abs=0.1)
    (peak,) = outcome.results["peaks"]
    assert peak["items_per_second"] == pytest.approx(100, rel=0.05)
    assert 6 <= peak["threads_needed"] <= 8
    assert re.search(r"^aes-gcm encrypt \(256-bit\) +6\d\.\d ms +[\d.]+/s +[678]$", outcome.stdout,
                     re.M)
    assert re.search(r"of which 2\d ms is the round trip\. The device sets the limit: it behaves "
                     r"like 4 engines, .* at least [78] threads to serve as many", said(outcome))
    assert device.count("live_session_objects") == device.count("open_sessions") == 0
    assert said(outcome).replace(". ", ".\n") in p11bench("summary", "results.json").stdout


@pytest.mark.parametrize("quirk, absent", [
    ("lognormal=0.8", {"engines", "round_trip_us"}),
    ("quota=25/200ms", {"engines", "round_trip_us"}),
    ("delay=C_OpenSession:30ms;delay=C_CloseSession:30ms", {"round_trip_us"}),
    ("remote=off", {"round_trip_us"})])
def test_a_cause_that_is_not_borne_out_is_not_named(p11bench, fake_hsm, quirk, absent):
    outcome = p11bench("profile", fake_hsm(f"{FOUR_ENGINES};{quirk}").uri(), *ONE_TASK, NOISY,
                       "--duration=1s")
    found = diagnosis(outcome)
    assert not absent & found.keys() and found.get("engines", 4) == 4
    assert "round trip" not in said(outcome)


def test_its_own_idle_calls_are_not_taken_for_work_done_by_the_library(p11bench, fake_hsm):
    device = fake_hsm("engines=4;delay=40ms;round-trip=20ms")
    outcome = p11bench("profile", device.uri(), *ONE_TASK, NOISY)
    measured(outcome)
    assert any(row.get("computes_on_client") for row in outcome.results["peak_runs"])
    assert "does not claim to be hardware" in outcome.stdout
    assert "done on this machine" not in outcome.stdout


def test_added_distances_do_not_blur_the_causes(p11bench, fake_hsm):
    outcome = p11bench("profile", fake_hsm(FOUR_ENGINES).uri(), *ONE_TASK, NOISY,
                       "--added_rtt=0,100ms")
    found = diagnosis(outcome)
    assert found["engines"] == 4
    assert found["round_trip_us"] == pytest.approx(20_000, rel=0.15)
    assert re.search(r"takes 6\d\.\d ms, of which 2\d ms is the round trip", said(outcome))


def test_a_library_with_one_lock_is_not_taken_for_one_engine(p11bench, fake_hsm):
    outcome = p11bench("profile", fake_hsm("device=mid;pool=1").uri(), *RSA)
    found = diagnosis(outcome)
    assert found["limited_by"] == "process" and "engines" not in found
    assert found["two_process_ratio"] > 1.5
    assert "Its library sets the limit" in said(outcome) and "at least" in said(outcome)


def test_six_operations_stand_side_by_side_and_feed_a_datasheet(p11bench, fake_hsm):
    outcome = p11bench("profile", "openssl", fake_hsm("device=mid").uri(name="lab"), NOISY,
                       "--duration=300ms", "--out=results.json")
    assert len(measured(outcome)) == len(outcome.results["peaks"]) == 12
    assert values(outcome.results["diagnoses"], "source") == ["openssl", "lab"]
    assert re.search(r"^ +openssl +lab\noperation( +latency +peak +threads){2}$", outcome.stdout,
                     re.M)
    assert len(outcome.stdout.splitlines()) < 45
    (p11bench.folder / "sheet.csv").write_text(
        "algorithm,operation,key_bits,throughput_per_s\naes-gcm,encrypt,256,4000\n")
    report = p11bench("report", "results.json", "--reference=sheet.csv", "--out=report")
    assert re.search(r"lab reaches (at least )?\d\d% of the claim", report.stderr)


def test_a_mix_has_a_line_for_each_part(p11bench, fake_hsm):
    outcome = p11bench("profile", fake_hsm("device=mid").uri(), NOISY, "--duration=1s",
                       "--mix=3:aes-gcm/encrypt/256,1:ecdsa/sign/256")
    assert "engines" not in diagnosis(outcome) and "of the mixed traffic" in said(outcome)
    assert re.search(r"^ecdsa sign .* ms +- +-$", outcome.stdout, re.M)


@pytest.mark.parametrize("flag, most", [("--max_rate=20", 20), ("--concurrency=2", 35)])
def test_a_spared_device_gets_a_lower_bound_and_no_cause(p11bench, fake_hsm, flag, most):
    device = fake_hsm(FOUR_ENGINES)
    outcome = p11bench("profile", device.uri(), *ONE_TASK, NOISY, flag)
    assert diagnosis(outcome) == {"source": "bench", "limited_by": "load-limit"}
    assert float(re.search(r"sustains at least ([\d.]+)", said(outcome))[1]) <= most
    assert device.count("logins_good") == 1 and device.count("peak_inside") <= 4


def test_its_queue_keeps_within_stop_if(p11bench, fake_hsm):
    outcome = p11bench("profile", fake_hsm(FOUR_ENGINES).uri(), *ONE_TASK, NOISY,
                       "--stop_if=p50:300ms")
    measured(outcome)
    assert max(values(outcome.results["peak_runs"], "concurrency")) <= 15


def test_a_time_budget_shortens_it(p11bench, fake_hsm):
    outcome = p11bench("profile", fake_hsm("device=mid").uri(), NOISY, "--time_budget=1s")
    assert "cannot fit into a --time_budget" in refusal(outcome)


def test_resuming_measures_only_what_is_missing(p11bench, fake_hsm):
    device = fake_hsm(FOUR_ENGINES)
    command = ("profile", device.uri(), *ONE_TASK, NOISY, "--duration=500ms", "--out=r.json",
               "--resume")
    first = p11bench(*command)
    calls = device.count("C_Encrypt")
    assert said(p11bench(*command)) == said(first) and device.count("C_Encrypt") == calls


def test_an_existing_key_is_profiled_at_its_own_size(p11bench, token):
    token.add_rsa_key("theirs", 3072)
    key = token.uri().replace("?", ";object=theirs?")
    outcome = p11bench("profile", key, NOISY, "--duration=200ms")
    assert set(values(measured(outcome), "key_bits")) == {3072}
    assert "Skipped" not in outcome.stdout and "(3072-bit)" in said(outcome)
    assert "could not run" not in outcome.stdout


def test_what_an_existing_key_is_refused_is_told(p11bench, fake_hsm, token):
    token.add_rsa_key("theirs")
    device = fake_hsm("fault=C_DecryptInit:CKR_MECHANISM_INVALID")
    outcome = p11bench("profile", device.uri(key="theirs"), NOISY, "--duration=200ms")
    assert "could not run 1 case" in outcome.stdout and "Skipped" in outcome.stdout


def test_a_service_is_profiled(p11bench, xks):
    outcome = p11bench("profile", xks.spec(), NOISY, "--duration=300ms", "--concurrency=16")
    assert values(measured(outcome), "algorithm") == ["aes-gcm"]
    assert "round_trip_us" not in diagnosis(outcome) and "device" not in said(outcome)


@pytest.mark.parametrize("flag", ["--rate=10", "--search", "--slo=p99:1s", "--suite=failover",
                                  "--benchmark_min_time=3x"])
def test_it_refuses_another_load(p11bench, flag):
    assert "profile chooses its own loads" in refusal(p11bench("profile", "null", flag))


def test_it_refuses_a_plan_whose_users_think(p11bench, tmp_path):
    plan = tmp_path / "gentle.toml"
    plan.write_text('load = "users"\nconcurrency = 50\nthink = "5s"\n')
    assert "think cannot be given" in refusal(p11bench("profile", "null", f"--plan={plan}"))


def test_a_modules_path_alone_names_its_one_token(p11bench, fake_hsm, make_token):
    device = fake_hsm()
    source = f"{device.module}?pin-value={device.token.pin}"
    brief = (*ONE_TASK, "--duration=50ms", NOISY)
    assert values(measured(p11bench("profile", source, *brief)), "source") == ["bench"]
    assert values(measured(p11bench("profile", f"a={source}", *brief)), "source") == ["a"]
    make_token("other")
    for command in ("profile", "probe"):
        outcome = p11bench(command, source)
        assert re.search("token=bench.*token=other|token=other.*token=bench",
                         outcome.stdout + outcome.stderr)
