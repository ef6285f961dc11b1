"""Vendors' modules, as the fake HSM plays them, work without a flag."""

import pytest

from quick_runs import cases, measured, reasons, variants, warnings_of

MATRIX = "aes-gcm,rsa-oaep,rsa-pkcs1,rsa-aes-wrap"
V15 = {"rsa-pkcs1/encrypt", "rsa-pkcs1/decrypt"}
WRAPS = {"rsa-aes-wrap/wrap", "rsa-aes-wrap/unwrap"}


@pytest.mark.parametrize("personality, gcm_iv, wrap, skipped, code", [
    ("luna", "caller", "composed", set(), None),
    ("luna-fips", "appended", "composed", V15, "CKR_OPERATION_NOT_ALLOWED"),
    ("cloudhsm", "in-place", "native", set(), None),
    ("google", "in-place", None, WRAPS, "CKR_FUNCTION_NOT_SUPPORTED"),
])
def test_personality_runs_the_matrix(p11bench, fake_hsm, personality, gcm_iv, wrap, skipped, code):
    hsm = fake_hsm(f"personality={personality}")
    outcome = p11bench(hsm.uri(), *cases(MATRIX))
    rows = measured(outcome)
    assert len(rows) == 8 - len(skipped)
    assert set(reasons(outcome, "skipped")) == skipped
    assert all(code in reason for reason in reasons(outcome, "skipped").values())
    assert outcome.results["context"]["oaep_hash"] == "sha256"
    assert rows["aes-gcm/encrypt"]["variant"]["gcm_iv"] == gcm_iv
    assert {rows[name]["variant"]["wrap"] for name in WRAPS - skipped} <= {wrap}
    # Google takes no key from outside, so OpenSSL cannot know it.
    assert rows["aes-gcm/encrypt"]["verified"] == (
        "round-trip" if personality == "google" else "openssl")
    assert (hsm.count("C_Login"), hsm.count("session_clashes")) == (1, 0)


@pytest.mark.parametrize("settings, style", [
    ("gcm=caller;check-iv-bits", "caller"),
    ("gcm=appended", "appended"),
    ("gcm=prepended", "prepended"),
    ("gcm=in-place", "in-place"),
    ("gcm=overwritten", "in-place"),
    ("absent=CKM_AES_GCM;gcm=0x80001087:prepended", "prepended"),
])
def test_gcm_iv_style_is_found(p11bench, fake_hsm, settings, style):
    outcome = p11bench(fake_hsm(settings).uri(), *cases(), "--aad=20")
    assert variants(outcome, "gcm_iv") == {style}
    assert [row["verified"] for row in measured(outcome).values()] == ["openssl"] * 2


def test_gcm_iv_style_can_be_chosen(p11bench, fake_hsm):
    hsm = fake_hsm("personality=cloudhsm")
    assert variants(p11bench(hsm.uri(gcm_iv="prepended"), *cases()), "gcm_iv") == {"prepended"}


@pytest.mark.parametrize("style", ["appended", "prepended", "in-place"])
def test_module_that_chooses_no_iv_gets_no_figure(p11bench, token, style):
    outcome = p11bench(token.uri(gcm_iv=style), *cases())
    assert outcome.status == 1
    assert outcome.results["benchmarks"] == []


def test_payload_over_the_cap_is_skipped(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("personality=cloudhsm").uri(), *cases(operations="encrypt"),
                       "--payload=16000,16001")
    assert measured(outcome)["aes-gcm/encrypt"]["payload_bytes"] == 16000
    assert "CKR_DATA_LEN_RANGE" in reasons(outcome, "skipped")["aes-gcm/encrypt"]


@pytest.mark.parametrize("settings, number", [
    ("", "0x210A"),
    ("kwp=0x210B;pkcs7-wrap=0x210A", "0x210B"),
    ("kwp=0x210B;unlisted=0x210B", "0x210B"),
    ("kwp=0x80000171;pkcs7-wrap=0x210A", "0x80000171"),
])
def test_rfc_5649_is_found_under_each_number(p11bench, fake_hsm, settings, number):
    outcome = p11bench(fake_hsm(settings).uri(), *cases("aes-kwp"))
    assert len(measured(outcome)) == 2
    assert variants(outcome, "aes_wrap") == {number}


def test_another_padding_is_not_taken_for_rfc_5649(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("kwp=;pkcs7-wrap=0x210A").uri(), *cases("aes-gcm,rsa-aes-wrap"))
    assert not WRAPS & set(measured(outcome))
    assert all("not RFC 5649" in reasons(outcome, "skipped")[name] for name in WRAPS)


@pytest.mark.parametrize("oaep_hash, wrap, round_trips", [
    ("sha1", "native", [1, 1]), ("sha256", "composed", [3, 2])])
def test_native_wrap_is_used_only_with_the_hash_it_computes(
        p11bench, fake_hsm, oaep_hash, wrap, round_trips):
    hsm = fake_hsm("rsa-aes-wrap=ignores-hash;oaep=sha1,sha256")
    outcome = p11bench(hsm.uri(), *cases("rsa-aes-wrap"), f"--oaep_hash={oaep_hash}")
    assert variants(outcome, "wrap") == {wrap}
    assert variants(outcome, "oaep_hash") == {oaep_hash}
    assert [row["round_trips"] for row in measured(outcome).values()] == round_trips
    assert {row["verified"] for row in measured(outcome).values()} == {"openssl"}


def test_ignored_hash_is_noticed_with_an_existing_key(p11bench, fake_hsm, token):
    token.add_rsa_key("mine")
    hsm = fake_hsm("rsa-aes-wrap=ignores-hash;oaep=sha1,sha256")
    outcome = p11bench(hsm.uri(key="mine"), *cases("rsa-aes-wrap"), "--oaep_hash=sha256")
    assert variants(outcome, "wrap") == {"composed"}


def test_wraps_do_not_pile_up_keys(p11bench, fake_hsm):
    hsm = fake_hsm()
    assert len(measured(p11bench(hsm.uri(workers=2), *cases("rsa-aes-wrap", concurrency=40)))) == 2
    assert hsm.count("objects_made") > 100
    assert hsm.count("peak_objects") < 15


def test_sources_agree_on_the_hash_that_all_have(p11bench, token):
    outcome = p11bench("openssl", token.uri(), *cases("rsa-oaep", "encrypt"))
    assert outcome.results["context"]["oaep_hash"] == "sha1"
    assert [row["variant"]["oaep_hash"] for row in outcome.results["benchmarks"]] == ["sha1"] * 2
    assert "SHA-256 does not work on bench" in outcome.stdout


def test_chosen_hash_is_never_swapped(p11bench, token):
    outcome = p11bench("openssl", token.uri(), *cases("rsa-oaep", "encrypt"), "--oaep_hash=sha256")
    assert measured(outcome)["rsa-oaep/encrypt"]["source"] == "openssl"
    assert "CKR_ARGUMENTS_BAD" in reasons(outcome, "skipped")["rsa-oaep/encrypt"]


def test_source_without_oaep_has_no_say_in_the_hash(p11bench, fake_hsm):
    outcome = p11bench("openssl", fake_hsm("absent=CKM_RSA_PKCS_OAEP").uri(),
                       *cases("rsa-oaep", "encrypt"))
    assert variants(outcome, "oaep_hash") == {"sha256"}


def test_luna_slot_and_transport_are_recorded(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("personality=luna-ha").uri(transport="stc"), *cases())
    source, = outcome.results["context"]["sources"]
    assert source["high_availability"] and source["hardware"]
    assert (source["transport"], source["serial"]) == ("stc", "1234567890123")


def test_crypto_user_needs_an_existing_key(p11bench, fake_hsm, token):
    token.add_aes_key("mine")
    hsm = fake_hsm("personality=luna-fips")
    outcome = p11bench(hsm.uri(role="crypto-user", key="mine"), *cases())
    assert variants(outcome, "gcm_iv") == {"appended"}
    assert outcome.results["context"]["sources"][0]["role"] == "crypto-user"
    without = p11bench(hsm.uri(role="crypto-user"), *cases())
    assert without.status == 1
    assert len(without.results["skipped"]) == 2


@pytest.mark.parametrize("settings", ["max-sessions=3", "max-sessions=3;hide-max-sessions"])
def test_requests_queue_for_the_sessions_there_are(p11bench, fake_hsm, settings):
    hsm = fake_hsm(settings)
    rows = measured(p11bench(hsm.uri(), *cases(concurrency=20)))
    assert len(rows) == 2
    for row in rows.values():
        assert (row["workers"], row["workers_limited_by"], row["errors"]) == (3, "sessions", 0)
        assert row["requests"] == 20 * row["iterations"]
        assert "fewer-workers" in warnings_of(row)


def test_one_session_is_enough(p11bench, fake_hsm):
    rows = measured(p11bench(fake_hsm("max-sessions=1").uri(), *cases("aes-gcm,aes-kwp")))
    assert [row["workers"] for row in rows.values()] == [1] * 4


def test_burst_of_1000_has_1000_calls_inside(p11bench, fake_hsm):
    # Five calls, one at a time, find the IV style, check it and count its round trips.
    hsm = fake_hsm("rendezvous=C_Encrypt:1000:after=5:give-up=120s")
    outcome = p11bench(hsm.uri(), *cases(operations="encrypt", concurrency=1000),
                       "--timeout=200s")
    row = measured(outcome)["aes-gcm/encrypt"]
    assert (hsm.count("rendezvous_met"), hsm.count("rendezvous_missed")) == (1, 0)
    assert (row["workers"], row["peak_in_flight"], hsm.count("peak_inside")) == (1000,) * 3
    assert hsm.count("session_clashes") == 0


def test_one_login_and_each_key_made_once(p11bench, fake_hsm):
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(), *cases("aes-gcm,rsa-oaep,rsa-pkcs1", concurrency="1,4"),
                       "--repetitions=2")
    assert outcome.status == 0
    assert (hsm.count("C_Login"), hsm.count("C_GenerateKeyPair")) == (1, 1)
    # An AES key, a pair, and a public key whose private half OpenSSL holds.
    assert hsm.count("objects_made") == 4
    assert hsm.count("peak_sessions") == 4
