"""Modules that can do the work, but not in the usual way."""

import shutil

import pytest

import cryptoki
from cases import ONE_TASK, refusal
from quick_runs import cases, measured, reasons, variants, warnings_of

EC = "--parameter_sets=P-256"
MANY = ("aes-gcm,aes-cbc,hmac-sha256,rsa-oaep,rsa-pkcs1,rsa-aes-wrap,rsa-pss,ecdsa,aes-keygen,"
        "ec-keygen,key-lifecycle")


@pytest.mark.parametrize("personality, lacks", [
    ("nethsm", {"aes-gcm", "hmac-sha256", "rsa-aes-wrap"}),
    ("yubihsm", {"aes-gcm"}),
    ("opensc", {"aes-gcm", "rsa-aes-wrap"}),
])
def test_personality_runs_all_that_it_has(p11bench, fake_hsm, token, personality, lacks):
    hsm = fake_hsm(f"personality={personality}")
    outcome = p11bench(hsm.uri(), *cases(MANY, concurrency=1), EC, "--population=2")
    rows = measured(outcome).values()
    assert {row["algorithm"] for row in rows} == set(MANY.split(",")) - lacks
    assert {entry["algorithm"] for entry in outcome.results["skipped"]} == lacks
    assert {row["key_storage"] for row in rows if row["algorithm"] == "ecdsa"} == {"token"}
    assert not token.objects()


@pytest.mark.parametrize("settings, algorithm, name, value, code", [
    ("gcm=caller;short-gcm-params", "aes-gcm", "gcm_params", "40-byte", None),
    ("least-buffer=5000", "aes-gcm,rsa-oaep,ecdsa,aes-kwp", "buffer", "as-asked", None),
    ("hmac-key-types", "hmac-sha256", "key_type", "hmac", None),
    ("secrets-need-token", "aes-gcm", "key_storage", "token", "CKR_ATTRIBUTE_VALUE_INVALID"),
    ("max-id=20", "aes-gcm,ecdsa", "key_id", "short", "CKR_ATTRIBUTE_VALUE_INVALID"),
    ("no-public-derive", "ecdh", "derive", "private-half-only", None),
    ("single-purpose", "rsa-oaep,rsa-pss", "key_purpose", "single", None),
])
def test_other_way_is_found_and_recorded(p11bench, fake_hsm, token, settings, algorithm, name,
                                         value, code):
    outcome = p11bench(fake_hsm(settings).uri(), *cases(algorithm), EC)
    rows = measured(outcome).values()
    assert not outcome.results["skipped"] and not token.objects()
    assert value in {row["variant"].get(name) for row in rows}
    assert code is None or (code in str([row["fallbacks"] for row in rows])
                            and code in outcome.stdout)


def test_session_keys_that_were_asked_for_are_not_swapped(p11bench, fake_hsm):
    hsm = fake_hsm("secrets-need-token")
    outcome = p11bench(hsm.uri(), *cases(), "--key_storage=session")
    assert len(reasons(outcome, "skipped")) == 2 and hsm.count("live_token_objects") == 0


def test_ids_are_unique_among_workers_and_processes(p11bench, fake_hsm):
    assert len(measured(p11bench(fake_hsm("unique-ids").uri(processes=2), EC,
                                 *cases("aes-keygen,ec-keygen", concurrency=6)))) == 2


@pytest.mark.parametrize("interleave", ["auto", "off"])
def test_login_that_expired_during_a_wait_is_renewed(p11bench, fake_hsm, interleave):
    hsm = fake_hsm("login-expires=500ms")
    slow = fake_hsm("delay=C_CreateObject:700ms")
    outcome = p11bench(hsm.uri(name="a"), slow.uri(name="b"), f"--interleave={interleave}",
                       *cases("aes-gcm,aes-cbc", "encrypt", key_bits="128,256"))
    assert outcome.status == 0 and len(outcome.results["benchmarks"]) == 8, outcome
    assert hsm.count("logins_expired") > 0
    assert any("login" in row["variant"] or "unbroken" in warnings_of(row)
               for row in outcome.results["benchmarks"])


@pytest.mark.parametrize("kind, algorithm", [("ec", "ecdsa"), ("rsa", "rsa-pss")])
def test_halves_are_paired_by_id(p11bench, token, kind, algorithm):
    getattr(token, f"add_{kind}_key")("public name", private_label="private name", id=b"\x01\x02")
    uri = token.uri(key="private name").replace("?", ";id=%01%02;type=private?")
    outcome = p11bench(uri, *cases(algorithm), EC)
    assert variants(outcome, "paired_by") == {"id"} and len(measured(outcome)) == 2


def test_halves_that_the_uri_names_are_not_paired_anew(p11bench, token):
    token.add_ec_key("a", id=b"1")
    token.add_ec_key("b", id=b"2")
    with token.session() as session:
        for handle in session.find_all():
            found = session.attributes(handle)
            if "sensitive" not in found:  # The public halves swap their IDs.
                swapped = b"2" if found["label"] == "a" else b"1"
                session.call("SetAttributeValue", handle, *cryptoki.template({"id": swapped}))
    assert len(measured(p11bench(token.uri(key="a"), *cases("ecdsa"), EC))) == 2


def test_loss_under_load_is_not_taken_for_an_expired_login(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:CKR_DEVICE_REMOVED:after=30:once")
    slow = fake_hsm("delay=C_CreateObject:300ms")
    outcome = p11bench(hsm.uri(name="a"), slow.uri(name="b"), *ONE_TASK, "--concurrency=50",
                       "--warmup=0s")
    assert outcome.status == 1 and "CKR_DEVICE_REMOVED" in outcome.results["failed"][0]["reason"]


def test_names_padded_with_nuls_match(p11bench, fake_hsm):
    uri = fake_hsm("nul-padding;model=Box").uri().replace("?", ";model=Fake%20Box?")
    assert len(measured(p11bench(uri, *cases()))) == 2


@pytest.mark.parametrize("settings, code, shown", [
    ("", "0x80000030", "0x80000030 (a vendor's code"),
    ("personality=luna", "0x80000030", "CKR_OPERATION_NOT_ALLOWED (0x80000030)"),
    ("", "0x207", "CKR_OPERATION_NOT_VALIDATED"),
    ("", "0x2FF", "0x000002FF (a standard code"),
])
def test_refusal_is_named_and_not_insisted_on(p11bench, fake_hsm, settings, code, shown):
    hsm = fake_hsm(f"{settings};fault=C_SignInit:{code}")
    outcome = p11bench(hsm.uri(), *cases("ecdsa", "sign"), EC)
    assert shown in reasons(outcome, "skipped")["ecdsa/sign"]
    # A code that it does not know could be a passing fault, and gets a second try.
    assert hsm.count("faults_fired") <= (4 if "code" in shown else 2)


def test_user_who_may_not_make_keys_is_told_so(p11bench, fake_hsm):
    hsm = fake_hsm("personality=nethsm;fault=C_GenerateKeyPair:CKR_USER_NOT_LOGGED_IN")
    outcome = p11bench(hsm.uri(), *cases("ecdsa"), EC)
    assert all("may not make keys" in why for why in reasons(outcome, "skipped").values())
    assert not outcome.results["failed"] and hsm.count("C_Login") == 1


@pytest.mark.parametrize("call", ["C_Initialize", "C_GetSlotList", "C_GetTokenInfo"])
def test_daemon_that_is_out_of_reach_is_named(p11bench, fake_hsm, call):
    message = refusal(p11bench(fake_hsm(f"fault={call}:CKR_DEVICE_ERROR").uri()), status=1)
    assert f"{call}: CKR_DEVICE_ERROR" in message and "daemon" in message and "NSS" not in message


def test_uris_as_other_tools_write_them(p11bench, token, tmp_path):
    (tmp_path / "pin").write_text(token.pin)
    (tmp_path / "modules").mkdir()
    shutil.copy(token.module, tmp_path / "modules")
    outcome = p11bench(f"pkcs11:token=bench?module-path={tmp_path}/modules&x-vendor-slot=3"
                       f"&pin-source=file://localhost{tmp_path}/pin", *cases())
    assert len(measured(outcome)) == 2 and "x-vendor-slot" in outcome.stderr
