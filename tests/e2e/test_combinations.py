"""Random combinations of features, each with something going wrong at a random call.

The seed is the test's parameter. P11BENCH_COMBINATIONS says how many to run.
"""

import dataclasses
import os
import random

import pytest

from cases import values
from processes import has_ended, wait_until

COUNT = int(os.environ.get("P11BENCH_COMBINATIONS", 32))
# A request of each is one call, so the fake's count of calls is comparable with the cap.
TASKS = {"aes-gcm/encrypt": "C_Encrypt", "aes-gcm/decrypt": "C_Decrypt",
         "hmac-sha256/sign": "C_Sign"}
EVENTS = ["crash", "crash and refusal", "wrong output", "wrong PIN", "errors", "terminate",
          "kill supervisor", "kill all"]


@dataclasses.dataclass
class Combination:
    flags: list
    tasks: list
    processes: int
    cap: int | None
    event: str
    at_call: int
    fault: str


def choose(seed):
    chance = random.Random(seed)
    event = EVENTS[seed % len(EVENTS)]
    tasks = chance.sample(sorted(TASKS), chance.choice([1, 1, 2, 3]))
    algorithm, operation = tasks[0].split("/")
    flags = ([f"--algorithms={algorithm}", f"--operations={operation}"] if len(tasks) == 1
             else ["--mix=" + ",".join(f"{chance.randint(1, 3)}:{task}" for task in tasks)])
    load = chance.choice(["burst", "users", "rate"])
    cap = chance.choice([None, 120, 300])
    flags += ["--key_bits=256", f"--load={load}", "--duration=200ms", "--warmup=0",
              "--rate=60,300" if load == "rate" else "--concurrency=3,20"]
    optional = ["openssl", "--keys=6", "--key_storage=token", "--stop_if=errors:1%",
                "--time_budget=60s", "--repetitions=2"]
    flags += [flag for flag in optional if chance.random() < 0.4]
    if load != "burst" and chance.random() < 0.5:
        flags += ["--reconnect", "--interval=50ms"]
    if cap is not None:
        flags.append(f"--max_rate={cap}")
    at_call = int(2 ** chance.uniform(0, 7))
    call = TASKS[chance.choice(tasks)]
    crash = f"fault=any:crash:after={at_call + 10}:once" + chance.choice(["", ":effect"])
    fault = {"crash": crash, "crash and refusal": crash,
             "wrong output": f"fault={call}:corrupt:after={at_call}",
             "errors": f"fault={call}:CKR_DEVICE_ERROR:after={at_call}:every=3"}.get(event, "")
    return Combination(flags, tasks, chance.choice([1, 1, 2, 3]), cap, event, at_call, fault)


def interfere(run, hsm, combination):
    """Does what the fake cannot do by itself."""
    def calls():
        return sum(count for name, count in hsm.counts().items() if name.startswith("C_"))

    def await_or_end(condition):
        wait_until(lambda: condition() or run.process.poll() is not None)
        return run.process.poll() is None

    event = combination.event
    if event == "crash and refusal":
        await_or_end(lambda: hsm.count("logins_good") > 0)
        hsm.configure(f"log-calls;fault=C_Login:CKR_PIN_INCORRECT;{combination.fault}")
    # SoftHSM rewrites its token's own file in C_Login, and a kill can leave that empty.
    if event == "kill all":
        await_or_end(lambda: hsm.count("logins_good") >= combination.processes)
    if not event.startswith(("kill", "terminate")) or not await_or_end(
            lambda: calls() >= 3 * combination.at_call):
        return
    runners = run.children()
    {"terminate": run.process.terminate, "kill supervisor": run.process.kill,
     "kill all": run.kill_all}[event]()
    wait_until(lambda: all(map(has_ended, runners)))


@pytest.mark.parametrize("seed", range(COUNT))
def test_the_token_is_never_harmed(p11bench, fake_hsm, token, seed):
    combination = choose(seed)
    print(combination)
    token.add_aes_key("theirs")
    before = token.objects()
    hsm = fake_hsm(f"log-calls;{combination.fault}")

    def start(*flags, **options):
        return p11bench.start(hsm.uri(processes=combination.processes, **options),
                              *combination.flags, "--out=results.json", *flags)

    def check(outcome):
        assert outcome.status in (0, 1, 143, -9, -15), outcome
        assert combination.cap is None or hsm.busiest_second() <= combination.cap
        assert hsm.count("foreign_touched") == 0
        if token.objects() != before:
            assert outcome.results["left_on_token"] and "none is left" not in outcome.stdout
        return outcome

    run = start(**({"pin_value": "wrong"} if combination.event == "wrong PIN" else {}))
    interfere(run, hsm, combination)
    outcome = check(run.wait())
    if combination.event == "wrong PIN":
        assert hsm.count("C_Login") == 1
    elif combination.event == "crash and refusal":
        assert hsm.count("logins_bad") + hsm.count("faults_fired") <= 2  # One is the crash.
    gave_wrong_bytes = combination.event == "wrong output" and hsm.count("faults_fired") > 0

    hsm.configure("log-calls")
    resumed = check(start("--resume").wait())
    for results in (outcome.results, resumed.results) if gave_wrong_bytes else ():
        assert "wrong-bytes" in values(results["failed"], "cause")
        assert "bench" not in values(results["benchmarks"], "source")
    # Only a key that was being made when its process died can lack its mark.
    assert all(each in before or not each.get("label") for each in token.objects())
