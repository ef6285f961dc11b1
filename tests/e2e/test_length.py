"""--dry_run, --time_budget and the estimate of a run's length."""

import re

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal, values

SECONDS = {"h": 3600, "min": 60, "s": 1}


def estimate(outcome):
    text = re.search(r"Estimated length: ([^,.]*)", outcome.stdout)[1]
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+) (h|min|s)", text))


def demands(outcome):
    """The table of a dry run, by source."""
    assert (outcome.status, outcome.results) == (0, None), outcome
    heading, *lines = (re.split(r"\s{2,}", line.strip())
                       for line in outcome.stdout.split("\n\n")[1].splitlines())
    return {cells[0]: dict(zip(heading, cells)) for cells in lines}


def test_a_dry_run_loads_no_module_asks_for_no_pin_and_writes_nothing(p11bench, fake_hsm):
    device = fake_hsm()
    before = device.counts()
    outcome = p11bench("openssl", f"pkcs11:token=lab?module-path={device.module}", "--dry_run")
    lab = demands(outcome)["lab"]
    assert (lab["cases"], lab["peak load"], lab["sessions"]) == ("96", "1000", "1000")
    assert "lab/rsa-oaep/decrypt/bits:4096" in outcome.stdout
    assert device.counts() == before
    assert list(p11bench.folder.iterdir()) == []


@pytest.mark.parametrize("flags", [
    ["--algorithms=aes-gcm,rsa-oaep,rsa-aes-wrap", "--key_bits=256,2048"],
    ["--algorithms=ecdsa,ecdh,aes-keygen,envelope", "--key_bits=256", "--parameter_sets=P-256"],
    ["--algorithms=key-lifecycle", "--population=20", "--load=users"]])
def test_a_run_stays_within_the_sessions_and_keys_of_its_dry_run(p11bench, fake_hsm, flags):
    device = fake_hsm("personality=luna")
    command = (device.uri(name="hsm"), *flags, "--concurrency=1,5", *BRIEF)
    promised = demands(p11bench(*command, "--dry_run"))["hsm"]
    measured(p11bench(*command))
    assert device.count("peak_sessions") <= int(promised["sessions"])
    assert device.count("peak_inside") <= int(promised["peak load"])
    assert int(promised["keys"]) / 5 < device.count("peak_objects") <= int(promised["keys"])


def test_a_dry_run_counts_only_what_resuming_would_measure(p11bench):
    command = ("null", *ONE_TASK, *BRIEF, "--concurrency=1", "--out=r.json", "--resume")
    measured(p11bench(*command))
    before = (p11bench.folder / "r.json").read_bytes()
    assert re.search(r"null +1 +done", p11bench(*command, "--dry_run").stdout)
    assert (p11bench.folder / "r.json").read_bytes() == before


@pytest.mark.parametrize("delay, flags, least", [
    ("50ms", [*ONE_TASK, "--concurrency=1000"], 50),
    ("C_Encrypt:100ms", [*ONE_TASK, "--concurrency=1,10,40", "--repetitions=3"], 15),
    ("C_GenerateKey:100ms", ["--algorithms=aes-keygen", "--key_bits=256", "--concurrency=2",
                             "--repetitions=100"], 30)])
def test_the_estimate_counts_bursts_that_outlast_their_windows(
        p11bench, fake_hsm, delay, flags, least):
    run = p11bench.start(fake_hsm(f"engines=1;delay={delay}").uri(), *flags)
    run.wait_until(lambda: "Estimated length" in run.stdout())
    run.process.terminate()
    assert estimate(run.wait()) >= least


def test_a_budget_that_cannot_be_met_is_refused_before_a_module_is_loaded(p11bench, fake_hsm):
    device = fake_hsm()
    outcome = p11bench(device.uri(), *ONE_TASK, "--load=users", "--duration=1h",
                       "--time_budget=30m")
    assert "cannot fit into a --time_budget of 30 min" in refusal(outcome)
    assert (device.count("C_Initialize"), outcome.results) == (0, None)


def test_a_device_too_slow_for_the_budget_is_found_before_measuring(p11bench, fake_hsm):
    device = fake_hsm("engines=1;delay=100ms")
    outcome = p11bench(device.uri(), *ONE_TASK, "--concurrency=1000", "--time_budget=1m")
    assert (outcome.status, outcome.results) == (2, None) and "cannot fit" in outcome.stderr
    assert device.count("C_Encrypt") < 100 and device.count("live_session_objects") == 0


def test_a_budget_shortens_a_plans_windows_and_the_file_says_so(p11bench):
    (p11bench.folder / "plan.toml").write_text('[[workload]]\nload = "users"\nduration = "1h"\n')
    outcome = p11bench("null", "--plan=plan.toml", *ONE_TASK, "--concurrency=1", "--time_budget=5s")
    (row,) = measured(outcome)
    assert 1e6 <= row["window_us"] < 5e6
    assert outcome.results["context"]["window_scale"] == pytest.approx(row["window_us"] / 3.6e9,
                                                                       rel=0.1)
    assert "shortened to fit the time budget" in outcome.stdout


def test_a_run_that_overruns_stops_in_time_and_can_be_resumed(p11bench, fake_hsm):
    device = fake_hsm("fault=C_Encrypt:hang:after=60:once")
    command = (device.uri(), *ONE_TASK, "--concurrency=1,2,3", "--warmup=0",
               "--benchmark_min_time=20x", "--out=r.json")
    outcome = p11bench(*command, "--time_budget=4s", "--timeout=6s")
    assert outcome.status == 1 and "the time budget ran out" in outcome.stderr
    assert values(outcome.results["benchmarks"], "concurrency") == [1]
    assert values(measured(p11bench(*command, "--resume")), "concurrency") == [1, 2, 3]
