"""The KMIP source against PyKMIP's own server, and against its engine with faults."""

import itertools
import os
import signal

import pytest
from kmip.core import enums
from kmip.core.messages import contents

from cases import BRIEF, ONE_TASK, measured, refusal, values
from live import LIVE, LiveSteps
from servers.kmip import PyKmip

ONCE = ("--benchmark_min_time=1x", "--warmup=0", "--key_bits=256,2048")
ONE = (*ONE_TASK, *BRIEF, "--concurrency=1")


def add_key(server, name):
    with server.client() as client:
        identifier = client.create(enums.CryptographicAlgorithm.AES, 256, name=name)
        client.activate(identifier)
    return identifier


def failing(item, reason=enums.ResultReason.CRYPTOGRAPHIC_FAILURE):
    item.result_status = contents.ResultStatus(enums.ResultStatus.OPERATION_FAILED)
    item.result_reason = contents.ResultReason(reason)
    item.response_payload = None
    return item


def test_the_real_server_in_both_versions(p11bench, authority, tmp_path):
    with PyKmip(authority, tmp_path / "pykmip") as server:
        add_key(server, "p11bench-of-somebody")
        before = server.objects()
        for version in ("1.4", "2.0"):
            outcome = p11bench(
                server.spec(version=version), *ONCE, "--concurrency=2", "--aad=7", "--batch=2",
                "--algorithms=aes-gcm,rsa-pkcs1,rsa-pss,aes-keygen,rsa-keygen,ec-keygen")
            assert values(measured(outcome), "algorithm", "verified") == [
                *[("aes-gcm", "openssl")] * 2, *[("rsa-pss", "openssl")] * 2,
                ("aes-keygen", "checked"), ("rsa-keygen", "checked")]
            assert set(values(outcome.results["skipped"], "algorithm")) == {
                "rsa-pkcs1", "ec-keygen"}
            assert outcome.results["context"]["sources"][0]["kmip_version"] == version
            rows = measured(p11bench(server.spec(version=version), "--algorithms=key-lifecycle",
                                     "--population=3", "--concurrency=1", "--warmup=0",
                                     "--benchmark_min_time=5x"))
            assert set(values(rows, "operation")) == {
                "all", "create", "list", "get", "rename", "delete"}
            assert server.objects() == before


def test_the_rest_of_the_matrix_checks_out(p11bench, kmip):
    rows = measured(p11bench(kmip.spec(), *ONCE, "--concurrency=1", "--batch=1,2",
                             "--algorithms=rsa-oaep,rsa-pkcs1,rsa-aes-wrap,rsa-pkcs1-sign"))
    assert values(rows, "verified") == ["openssl"] * 16 and kmip.objects() == []


def test_a_server_without_either_version_is_refused(p11bench, kmip):
    del kmip.engine._protocol_versions[0]
    assert "does not answer in KMIP 2.0" in refusal(p11bench(kmip.spec(version="2.0"), *ONE), 1)
    assert p11bench(kmip.spec(), *ONE).results["context"]["sources"][0]["kmip_version"] == "1.4"
    del kmip.engine._protocol_versions[0]
    assert "KMIP 1.4 or 2.0" in refusal(p11bench(kmip.spec(), *ONE), 1)


def test_a_server_that_keeps_its_keys_to_itself_gets_a_round_trip(p11bench, kmip):
    kmip.engine.refused = ("REGISTER", "GET")
    (row,) = measured(p11bench(kmip.spec(), *ONE))
    assert row["verified"] == "round-trip" and len(row["fallbacks"]) == 2 and kmip.objects() == []


def test_an_existing_key_is_found_by_name_or_identifier_and_not_changed(p11bench, kmip):
    identifier = add_key(kmip, "theirs")
    before = kmip.objects()
    kmip.calls.clear()
    for key, version in (("theirs", "2.0"), (identifier, "1.4")):
        outcome = p11bench(kmip.spec(key=key, version=version), *ONCE, "--concurrency=1",
                           "--algorithms=aes-gcm,rsa-pss,aes-keygen,key-lifecycle")
        assert values(measured(outcome), "verified") == ["round-trip"] * 2
    assert "name or identifier 'thiers'" in refusal(p11bench(kmip.spec(key="thiers"), *ONE), 1)
    assert kmip.objects() == before and not {"GET", "CREATE", "REGISTER"} & set(kmip.calls)


def without_tag(items):
    items[-1].response_payload.auth_tag = None
    return items


def swapped(items):
    items[0].response_payload, items[1].response_payload = (
        items[1].response_payload, items[0].response_payload)
    return items


@pytest.mark.parametrize("change,words", [
    (lambda items: items[::-1], None),
    (lambda items: items[:-1], "wrong bytes: a response lacks an item"),
    (lambda items: items + items[:1], "wrong bytes: a response has an item that was not asked"),
    (lambda items: [items[0], failing(items[1])], "Encrypt: Cryptographic Failure"),
    (without_tag, "wrong bytes: a reply reported success and lacks its output"),
    (swapped, "wrong bytes")])
def test_each_item_of_a_batch_is_checked(p11bench, kmip, change, words):
    kmip.tamper = lambda name, items: change(items) if name == "ENCRYPT" else items
    outcome = p11bench(kmip.spec(), *ONE, "--batch=3")
    if words is None:
        assert measured(outcome)
    else:
        assert not outcome.results["benchmarks"] and words in outcome.results["failed"][0]["reason"]
    assert kmip.objects() == []


def test_an_identifier_that_is_somebody_elses_is_left_alone(p11bench, kmip):
    theirs = add_key(kmip, "theirs")
    (before,) = kmip.objects()

    def mislead(name, items):
        if name == "REGISTER":
            items[0].response_payload.unique_identifier = theirs
        return items

    kmip.tamper = mislead
    outcome = p11bench(kmip.spec(), *ONE)
    assert "does not show the name" in outcome.results["failed"][0]["reason"]
    assert kmip.objects() == [before] and kmip.calls["ENCRYPT"] == 0


def test_a_client_that_may_not_destroy_leaves_one_key_and_says_so(p11bench, kmip):
    kmip.engine.refused = ("DESTROY",)
    outcome = p11bench(kmip.spec(), *ONCE, "--algorithms=aes-gcm,aes-keygen", "--keys=20")
    (left,) = outcome.results["left_on_token"]
    assert left["names"] == [name for _, name, _, _ in kmip.objects()] and left["at_most"] == 1
    kmip.engine.refused = ()
    assert "removed 1 object" in p11bench("clean", kmip.spec()).stdout and kmip.objects() == []


@pytest.mark.parametrize("empties_listing", [False, True])
def test_a_key_that_the_client_cannot_see_is_not_called_gone(p11bench, kmip, empties_listing):
    def hide(name, items):
        if name == "LOCATE" and empties_listing:
            items[0].response_payload.unique_identifiers = []
        return items

    kmip.tamper = hide
    kmip.engine.refused = ("GET_ATTRIBUTES",)
    (left,) = p11bench(kmip.spec(), *ONE).results["left_on_token"]
    assert left["at_most"] == len(kmip.objects()) == 1 and "Permission Denied" in left["reason"]


def test_a_server_may_refuse_to_speak_of_a_key_that_is_gone(p11bench, kmip):
    kmip.engine.hides_what_is_gone = True
    outcome = p11bench(kmip.spec(), *ONCE, "--algorithms=aes-keygen,key-lifecycle",
                       "--population=2", "--concurrency=1", "--benchmark_min_time=5x")
    assert len(measured(outcome)) == 7 and kmip.objects() == []


def test_a_fresh_runner_learns_again_that_a_server_has_no_groups(p11bench, kmip):
    kmip.engine.refuses_groups = True
    killed = []

    def kill_runner(name, items):
        if name == "ENCRYPT" and not killed:
            killed.extend(run.children())
            os.kill(killed[0], signal.SIGKILL)
        return items

    kmip.tamper = kill_runner
    run = p11bench.start(kmip.spec(), *ONE, "--payload=32,64")
    outcome = run.wait()
    assert killed and (64, "openssl") in values(
        outcome.results["benchmarks"], "payload_bytes", "verified")
    assert kmip.objects() == []


@pytest.mark.parametrize("work", ["aes-keygen", "key-lifecycle"])
def test_keys_whose_replies_are_lost_are_found_and_destroyed(p11bench, kmip, work):
    add_key(kmip, "theirs")
    before = kmip.objects()
    numbers = itertools.count(1)
    kmip.tamper = lambda name, items: (
        b"" if name in ("CREATE", "DESTROY", "MODIFY_ATTRIBUTE") and next(numbers) % 7 == 0
        else items)
    outcome = p11bench(kmip.spec(), f"--algorithms={work}", "--key_bits=256", "--population=2",
                       "--concurrency=3", "--benchmark_min_time=6x", "--warmup=0")
    assert next(numbers) > 14 and "wrong bytes" not in outcome.stdout
    assert kmip.objects() == before and "left_on_token" not in outcome.results


def test_a_server_that_goes_for_good_leaves_keys_that_clean_removes(p11bench, kmip):
    run = p11bench.start(kmip.spec(), "--algorithms=aes-gcm", "--key_bits=256", "--keys=3",
                         "--operations=decrypt", "--rate=20", "--concurrency=1", "--duration=5m",
                         "--warmup=0", "--interval=100ms", LIVE)
    LiveSteps(p11bench).wait(run, served=True)
    kmip.stop()
    outcome = run.wait()
    assert "cannot connect" in outcome.results["failed"][0]["reason"]
    assert outcome.results["left_on_token"][0]["at_most"] == len(kmip.objects()) == 3
    kmip.start()
    assert "removed 3 object" in p11bench("clean", kmip.spec()).stdout and kmip.objects() == []


def test_ctrl_c_in_a_lifecycle_leaves_nothing(p11bench, kmip):
    run = p11bench.start(kmip.spec(), "--suite=lifecycle", "--population=3", "--concurrency=4")
    run.wait_until(lambda: kmip.calls["MODIFY_ATTRIBUTE"] > 3)
    run.process.send_signal(signal.SIGINT)
    assert run.wait().status == 130 and kmip.objects() == []
