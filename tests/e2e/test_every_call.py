"""Fails, crashes and hangs each call of a short run in turn, and then looks at the token.

The tests take a seeded sample of the calls. With P11BENCH_EVERY_CALL set they take all, which is
the benchmark "every-call".
"""

import contextlib
import os
import random
import subprocess

import pytest

from processes import PATIENCE_SECONDS

# Another client's new key gets each handle that is freed.
CROWDED = "reuse-handles;other-client"
DEVICES = {"softhsm": "", **{name: f"personality={name}"
                             for name in ("luna", "cloudhsm", "nethsm", "yubihsm", "opensc")}}
# With "effect", the call first does its work.
FAULTS = [f"{action}{effect}" for action in ("CKR_DEVICE_ERROR", "crash", "hang")
          for effect in ("", ":effect")]
SHORT_RUN = ("--algorithms=ecdsa,ec-keygen,key-lifecycle", "--operations=sign,generate,all",
             "--parameter_sets=P-256", "--population=1", "--concurrency=1", "--warmup=0s",
             "--benchmark_min_time=1x")
# Many keys, multi-part calls, and the cases that log out and finalise.
TRAFFIC_RUN = ("--algorithms=aes-cbc,visit,login", "--operations=decrypt,all", "--key_bits=256",
               "--keys=3", "--chunk=0,32", "--key_storage=token", "--concurrency=1", "--warmup=0s",
               "--benchmark_min_time=1x")
EVERY_CALL = "P11BENCH_EVERY_CALL" in os.environ


def flags_for(device, work):
    """The others store keys unasked."""
    return [*(SHORT_RUN if work == "keys" else TRAFFIC_RUN),
            *(["--key_storage=token"] if device in ("softhsm", "luna") else [])]


def calls_made(hsm):
    return sum(count for name, count in hsm.counts().items() if name.startswith("C_"))


def run_with_fault(p11bench, hsm, settings, *arguments):
    """A hung key generation is waited for much longer than --timeout, so Ctrl-C ends that."""
    hsm.configure(settings)
    hsm.rearm()
    hangs = ":hang" in settings
    run = p11bench.start(*arguments, *(["--timeout=200ms"] if hangs else []))
    run.wait_until(lambda: hsm.count("faults_fired") or run.process.poll() is not None)
    with contextlib.suppress(subprocess.TimeoutExpired):
        run.process.wait(1.5 if hangs else PATIENCE_SECONDS)
    run.process.terminate()
    return run.wait()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("device, work", [
    *((device, "keys") for device in DEVICES), ("softhsm", "traffic"),
    *([("nethsm", "traffic")] if EVERY_CALL else [])])
def test_token_is_as_it_was_or_the_results_say_otherwise(p11bench, fake_hsm, token, device, work,
                                                         fault):
    token.add_aes_key("mine")
    token.add_ec_key("my pair")
    found = token.objects()
    settings = f"{DEVICES[device]};{CROWDED}"
    hsm = fake_hsm(settings)
    assert p11bench(hsm.uri(), *flags_for(device, work)).status == 0
    assert hsm.count("objects_made") > 3
    calls = range(calls_made(hsm) - hsm.count("length_queries"))
    fired = warned = left_something = 0
    # The lifecycle's mix is random, so the last calls may not come again.
    sample = [random.Random(device + fault).choice(part) for part in (calls[:60], calls[60:])]
    for call in calls if EVERY_CALL else sample:
        faulty = f"{settings};fault=any:{fault}:after={call}:once"
        outcome = run_with_fault(p11bench, hsm, faulty, hsm.uri(), *flags_for(device, work))
        assert outcome.status in (0, 1, 143), (faulty, outcome)
        assert hsm.count("foreign_touched") == hsm.count("logins_bad") == 0, faulty
        token.destroy("theirs")
        left = (outcome.results or {}).get("left_on_token", [])
        extra = {entry["id"] for entry in token.objects() if entry not in found}
        assert len(extra) <= sum(entry["at_most"] for entry in left), (faulty, outcome)
        if left:
            assert outcome.status != 0 and left[0]["reason"] in outcome.stdout + outcome.stderr
            assert p11bench("clean", token.uri()).status == 0
        assert token.objects() == found, faulty
        fired += hsm.count("faults_fired")
        warned += bool(left)
        left_something += bool(extra)
    assert fired > 0
    print(f"\n{device}, {work}, {fault}: {fired} faults fired; left_on_token after {warned}; "
          f"keys really left after {left_something}")


@pytest.mark.parametrize("device", DEVICES)
def test_refused_pin_is_sent_once(p11bench, fake_hsm, device):
    hsm = fake_hsm(DEVICES[device])
    arguments = [hsm.uri(name=name, pin_value="user:wrong", processes=2) for name in "ab"]
    assert p11bench(*arguments, *SHORT_RUN).status == 1
    assert hsm.count("C_Login") == hsm.count("logins_bad") == 1
    # Faults count each process's own calls, and a lone runner makes them all.
    hsm.rearm()
    p11bench(hsm.uri(pin_value="user:wrong"), *SHORT_RUN)
    trials = [(fault, call) for fault in FAULTS for call in range(calls_made(hsm))]
    for fault, call in trials if EVERY_CALL else random.Random(device).sample(trials, 3):
        faulty = f"{DEVICES[device]};fault=any:{fault}:after={call}:once"
        assert run_with_fault(p11bench, hsm, faulty, *arguments, *SHORT_RUN).status != 0
        assert hsm.count("C_Login") <= 1, faulty
    print(f"\n{device}, wrong PIN: {len(trials)} faults in all")
