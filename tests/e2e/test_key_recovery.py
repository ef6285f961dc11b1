"""However a run ends and whatever its source hides, its keys are removed or named."""

import collections
import time

import pytest
from kmip.core import enums

from cases import BRIEF, ONE_TASK, measured, values
from live import LIVE, LiveSteps

ONE = (*ONE_TASK, *BRIEF, "--concurrency=1")


@pytest.mark.parametrize("made", [1, 25])
def test_keys_of_a_run_that_was_killed_while_making_them(p11bench, fake_hsm, token, made):
    hsm = fake_hsm(f"fault=C_CreateObject:hang:effect:after={made - 1}:once")
    command = (hsm.uri(), *ONE, "--keys=40", "--key_storage=token", "--out=results.json")
    run = p11bench.start(*command)
    run.wait_until(lambda: hsm.count("objects_made") == made)
    run.kill_all()
    assert run.wait().results["left_on_token"] and len(token.objects()) == made
    resumed = p11bench(*command, "--resume")
    assert measured(resumed) and "none is left" in resumed.stdout and token.objects() == []


def lag_reads(relay, seconds):
    """Until so long after a key is made, every request that names it gets a 404."""
    made_at = {}
    answer = relay.answer

    def lagging(request):
        name = next((part for part in request.path.split("/") if "p11bench-" in part), None)
        if name is not None and name in made_at and time.monotonic() < made_at[name] + seconds:
            return 404, {"errors": []}
        reply = answer(request)
        made_at.setdefault(name, time.monotonic())
        return reply
    relay.answer = lagging


def test_a_key_is_waited_for_where_reads_lag(p11bench, relay, transit):
    lag_reads(relay, 0.03)
    outcome = p11bench(relay.spec(), *ONE, "--keys=8")
    assert measured(outcome) and "none is left" in outcome.stdout and transit.keys() == []


def test_a_new_key_that_never_shows_is_not_taken_for_gone(p11bench, relay, transit):
    lag_reads(relay, 1000)
    outcome = p11bench(relay.spec(), *ONE)
    assert outcome.status == 1 and "none is left" not in outcome.stdout
    assert outcome.results["left_on_token"][0]["at_most"] >= len(transit.keys()) > 0


def cut_listings(kmip, most):
    """Locate gives its first few keys, whatever the offset."""
    process = kmip.engine.process_request

    def cut(request, credential):
        item = request.batch_items[0]
        if item.operation.value == enums.Operation.LOCATE:
            item.request_payload.offset_items = None
            item.request_payload.maximum_items = most
        return process(request, credential)
    kmip.engine.process_request = cut


def start_with_many_keys(p11bench, kmip, *flags):
    cut_listings(kmip, 10)
    run = p11bench.start(kmip.spec(), *ONE_TASK, "--keys=13", "--rate=20", "--concurrency=1",
                         "--duration=5m", "--warmup=0", "--interval=100ms", LIVE, *flags)
    LiveSteps(p11bench).wait(run, served=True)
    return run


def test_clean_outlasts_a_listing_that_is_cut(p11bench, kmip):
    run = start_with_many_keys(p11bench, kmip)
    run.kill_all()
    run.wait()
    assert "removed 13 objects" in p11bench("clean", kmip.spec()).stdout and kmip.objects() == []


@pytest.mark.parametrize("flags", [(), ("--reconnect",)])
def test_so_does_a_run_whose_runner_crashes(p11bench, kmip, flags):
    run = start_with_many_keys(p11bench, kmip, *flags)
    made = collections.Counter(kmip.calls)
    run.kill_runners()
    if flags:
        run.wait_until(lambda: kmip.calls["ENCRYPT"] > made["ENCRYPT"] + 30)
        run.process.terminate()
    assert "none is left" in run.wait().stdout and kmip.objects() == []
    assert [kmip.calls[name] for name in ("CREATE", "REGISTER")] == [
        made["CREATE"], made["REGISTER"]]


@pytest.mark.parametrize("options, flags", [
    ({"processes": 2}, ()), ({}, ("--reconnect", "--load=users", "--interval=50ms"))])
def test_each_part_of_a_mix_keeps_its_own_storage(p11bench, fake_hsm, token, options, flags):
    hsm = fake_hsm("fault=C_Encrypt:crash:after=30:once" if flags else "")
    outcome = p11bench(hsm.uri(**options), "--mix=1:aes-kw/unwrap,1:aes-gcm/encrypt,"
                       "1:hmac-sha256/sign/key_storage:session", "--key_storage=token",
                       "--concurrency=4", "--duration=1s", "--warmup=0", *flags)
    assert outcome.results["failed"] == [] and token.objects() == []
    assert values(outcome.results["benchmarks"][:3], "key_storage", "key_storage_asked") == [
        ("token", None), ("token", None), ("session", None)]
