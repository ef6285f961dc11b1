"""The two services whose keys only they know, against test servers of our own."""

import os

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal, values
from servers.json_server import decode, encode

ONE = (*ONE_TASK, *BRIEF, "--concurrency=1")
SHORTENED = ("--concurrency=2", "--ramp=0s", "--duration=100ms", "--slo=p50:10s",
             "--allow_busy_client")


def rows_of(outcome):
    """A window this short need not meet a limit."""
    return measured(outcome, status=3 if outcome.status == 3 else 0)


def test_the_xks_suite_is_sent_as_kms_sends_it(p11bench, xks):
    rows = rows_of(p11bench("--suite=xks", xks.spec(), *SHORTENED))
    assert values(rows, "payload_bytes", "verified") == [(12, "round-trip"), (4300, "round-trip")]
    rows_of(p11bench("--suite=xks", "--workloads=small", xks.spec(), *SHORTENED))
    body = xks.last_bodies["encrypt"]
    assert {name: len(decode(body.pop(name)))
            for name in ("plaintext", "additionalAuthenticatedData")} == {
        "plaintext": 12, "additionalAuthenticatedData": 33}
    assert set(body) == {"requestMetadata", "encryptionAlgorithm"}


def test_cdiv_is_asked_for_and_checked(p11bench, xks):
    (row,) = measured(p11bench(xks.spec(cdiv="yes"), *ONE, "--aad=20"))
    assert row["variant"]["cdiv"] == "yes"
    xks.tamper = lambda name, reply: (
        reply[0], {**reply[1], "ciphertextDataIntegrityValue": encode(bytes(32))})
    assert "integrity value" in p11bench(xks.spec(cdiv="yes"), *ONE).results["failed"][0]["reason"]


@pytest.mark.parametrize("options,words,refusals", [
    ({"region": "us-east-1"}, "check access-key-id, the secret, region", 1),
    ({"key": "k2"}, "key 'k2': metadata: HTTP 404: KeyNotFoundException", 0),
    ({"prefix": ""}, "check the address's prefix", 0)])
def test_a_proxy_that_is_named_wrongly_gets_no_load(p11bench, xks, options, words, refusals):
    assert words in refusal(p11bench(xks.spec(processes=2, **options), *ONE), 1)
    assert (xks.calls[401], xks.calls["encrypt"]) == (refusals, 0)


def lies(proxy):
    """Ways to answer 200 without the work."""
    first = {}

    def plaintext():
        return proxy.last_bodies["encrypt"]["plaintext"]

    return {
        "lacks its output": ("encrypt", lambda body: {}),
        "holds its plaintext": ("encrypt", lambda body: {**body, "ciphertext": plaintext()}),
        "wrong length": ("encrypt", lambda body: {**body, "authenticationTag": encode(bytes(8))}),
        "same output": ("encrypt", lambda body: first.setdefault("reply", body)),
        "differs from the plaintext": ("decrypt", lambda body: {"plaintext": encode(bytes(64))}),
        "forged message was accepted": ("decrypt", lambda body: {"plaintext": plaintext()})}


@pytest.mark.parametrize("words", lies(None))
def test_a_200_proves_nothing(p11bench, xks, words):
    call, change = lies(xks)[words]
    xks.tamper = lambda name, reply: (200, change(reply[1])) if name == call else reply
    outcome = p11bench(xks.spec(), *ONE)
    assert (outcome.status, outcome.results["benchmarks"]) == (1, [])
    (reason,) = values(outcome.results["failed"], "reason")
    assert "wrong bytes" in reason and words in reason


def test_ciphertexts_that_go_bad_under_load_are_caught(p11bench, kacls):
    kacls.tamper = lambda name, reply: (
        (200, {"wrapped_key": encode(os.urandom(92))})
        if name == "wrap" and kacls.calls["wrap"] > 12 else reply)
    outcome = p11bench(kacls.spec(), *ONE_TASK, "--concurrency=2", "--benchmark_min_time=100x")
    assert "cannot open its own output" in outcome.results["failed"][0]["reason"]


def test_the_drive_suite_wraps_and_unwraps(p11bench, kacls):
    rows = rows_of(p11bench("--suite=drive", kacls.spec(), *SHORTENED, "--think=10ms"))
    assert values(rows, "operation", "payload_bytes") == [("encrypt", 32), ("decrypt", 32)]
    assert kacls.calls["wrap"] > rows[0]["requests"] and kacls.calls["unwrap"] > rows[1]["requests"]


def test_a_forgery_that_is_forbidden_does_not_condemn_the_tokens(p11bench, kacls):
    kacls.tamper = lambda name, reply: (403, reply[1]) if reply[0] == 400 else reply
    assert measured(p11bench(kacls.spec(), *ONE)) and kacls.calls[400] > 0


def test_a_role_that_cannot_wrap_is_tried_once(p11bench, kacls):
    outcome = p11bench(kacls.spec(), *ONE, env={"AUTHORIZATION": kacls.token(role="reader")})
    assert "role must be writer" in refusal(outcome, 1) and kacls.calls[403] == 1


def test_probe_and_clean_know_what_these_services_lack(p11bench, kacls):
    outcome = p11bench("probe", kacls.spec(), "--out=probe.json")
    tasks = outcome.results["sources"][0]["algorithms"]
    assert [(task["name"], task.get("max_payload_bytes")) for task in tasks
            if task["status"] != "unsupported"] == [("aes-gcm/encrypt/bits:256/bytes:64", 128),
                                                    ("aes-gcm/decrypt/bits:256/bytes:64", None)]
    assert outcome.stdout.count("has only aes-gcm") == 1
    cleaned = p11bench("clean", kacls.spec())
    assert cleaned.status == 0 and "nothing to remove" in cleaned.stdout
