"""`p11bench probe`."""

import json

from quick_runs import by_operation

SMALL = "--key_bits=256,2048"


def probe(p11bench, source, *flags):
    outcome = p11bench("probe", source, SMALL, "--benchmark_format=json", *flags)
    found, = json.loads(outcome.stdout)["sources"]
    return outcome.status, found


def test_says_what_works_how_and_why_not(p11bench, fake_hsm):
    hsm = fake_hsm("personality=luna-fips;max-sessions=7")
    status, found = probe(p11bench, hsm.uri(), "--algorithms=aes-gcm,rsa-pkcs1")
    assert status == 0
    assert (found["token"], found["max_sessions"], found["hardware"]) == ("bench", 7, True)
    entries = by_operation(found["algorithms"])
    gcm = entries["aes-gcm/encrypt"]
    assert (gcm["status"], gcm["verified"]) == ("works", "openssl")
    assert gcm["variant"] == {"gcm_iv": "appended"}
    assert "max_payload_bytes" not in gcm
    assert entries["rsa-pkcs1/decrypt"]["status"] == "unsupported"
    assert "CKR_OPERATION_NOT_ALLOWED" in entries["rsa-pkcs1/decrypt"]["reason"]


def test_tries_both_oaep_hashes(p11bench, token):
    _, found = probe(p11bench, token.uri(), "--algorithms=rsa-oaep", "--operations=encrypt")
    assert {entry["name"].rpartition(":")[2]: entry["status"] for entry in found["algorithms"]} == {
        "sha256": "unsupported", "sha1": "works"}


def test_finds_the_payload_cap_and_writes_a_file(p11bench, fake_hsm):
    outcome = p11bench("probe", fake_hsm("personality=cloudhsm").uri(), SMALL,
                       "--algorithms=aes-gcm", "--out=probe.json")
    assert "at most 16000 bytes" in outcome.stdout
    entries = by_operation(outcome.results["sources"][0]["algorithms"])
    assert entries["aes-gcm/encrypt"]["max_payload_bytes"] == 16000


def test_believes_neither_the_list_nor_ckr_ok(p11bench, fake_hsm):
    hsm = fake_hsm("refused=CKM_AES_ECB;unlisted=CKM_AES_GCM;"
                   "fault=C_Encrypt:corrupt:mechanism=CKM_AES_CBC")
    status, found = probe(p11bench, hsm.uri(), "--algorithms=aes-gcm,aes-ecb,aes-cbc",
                          "--operations=encrypt")
    assert status == 1
    assert {entry["algorithm"]: entry["status"] for entry in found["algorithms"]} == {
        "aes-gcm": "works", "aes-ecb": "unsupported", "aes-cbc": "failed"}


def test_goes_on_after_a_crash(p11bench, fake_hsm):
    status, found = probe(p11bench, fake_hsm("fault=C_Encrypt:crash").uri(), "--algorithms=aes-ecb")
    entries = by_operation(found["algorithms"])
    assert status == 1
    assert "SIGSEGV in C_Encrypt" in entries["aes-ecb/encrypt"]["reason"]
    assert entries["aes-ecb/decrypt"]["status"] == "works"


def test_module_cannot_print_into_the_json(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:noise")
    assert probe(p11bench, hsm.uri(), "--algorithms=aes-ecb")[0] == 0
    assert hsm.count("faults_fired") > 0


def test_whole_catalogue_leaves_the_token_as_it_was(p11bench, token):
    status, found = probe(p11bench, token.uri())
    assert status == 0
    assert len({entry["algorithm"] for entry in found["algorithms"]}) > 20
    assert token.objects() == []


def test_uri_must_pick_one_token(p11bench, make_token):
    token = make_token("first")
    make_token("second")
    for selector, complaint in (("", "matches 2 tokens"), ("token=third", "no token matches")):
        outcome = p11bench("probe", f"pkcs11:{selector}?module-path={token.module}")
        assert outcome.status == 1
        assert all(text in outcome.stderr for text in (complaint, "token=first", "token=second"))
