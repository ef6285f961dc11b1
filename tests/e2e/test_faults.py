"""A module that crashes, hangs or returns errors costs one case."""

import pytest

from quick_runs import cases, measured, reasons, rows, warnings_of

# A burst always runs once, so this many calls are certain, and all but the first few are timed.
BURST = cases(concurrency=60)
TIMED = "after=20"
TIMEOUT = "--timeout=2s"


def assert_only_encryption_failed(outcome, named):
    assert outcome.status == 1
    assert outcome.results["context"]["complete"]
    assert list(rows(outcome)) == ["aes-gcm/decrypt"]
    assert named in reasons(outcome, "failed")["aes-gcm/encrypt"]


@pytest.mark.parametrize("trigger", ["once", TIMED, f"{TIMED}:once"])
def test_crash_costs_one_case(p11bench, fake_hsm, trigger):
    hsm = fake_hsm(f"fault=C_Encrypt:crash:{trigger}")
    assert_only_encryption_failed(p11bench(hsm.uri(), *BURST), "SIGSEGV in C_Encrypt")
    assert hsm.count("C_Login") == 2


@pytest.mark.parametrize("trigger", ["once", f"{TIMED}:once"])
def test_hang_costs_one_case(p11bench, fake_hsm, trigger):
    hsm = fake_hsm(f"fault=C_Encrypt:hang:{trigger}")
    assert_only_encryption_failed(p11bench(hsm.uri(), *BURST, TIMEOUT), "hung in C_Encrypt")


def test_crash_while_agreeing_on_the_hash_is_reported_and_changes_no_hash(p11bench, fake_hsm):
    hsm = fake_hsm("oaep=sha1,sha256;fault=C_Encrypt:crash:once")
    outcome = p11bench(hsm.uri(), *cases("rsa-oaep", "encrypt", "1,2"))
    assert "SIGSEGV in C_Encrypt" in reasons(outcome, "failed")["rsa-oaep/encrypt"]
    assert rows(outcome)["rsa-oaep/encrypt"]["variant"]["oaep_hash"] == "sha256"


@pytest.mark.parametrize("action, named", [("crash", "SIGSEGV"), ("hang", "hung")])
def test_fault_while_finalising_loses_no_row(p11bench, fake_hsm, action, named):
    outcome = p11bench(fake_hsm(f"fault=C_Finalize:{action}").uri(), *cases(), TIMEOUT)
    failure, = outcome.results["failed"]
    assert (outcome.status, len(rows(outcome))) == (1, 2)
    assert f"{named} in C_Finalize" in failure["reason"]
    assert failure["reason"] in outcome.stdout


@pytest.mark.parametrize("action, named", [
    ("crash", "SIGSEGV in C_Initialize"), ("hang", "hung in C_Initialize"),
    ("CKR_GENERAL_ERROR", "C_Initialize: CKR_GENERAL_ERROR")])
def test_module_that_will_not_start_is_named(p11bench, fake_hsm, action, named):
    outcome = p11bench(fake_hsm(f"fault=C_Initialize:{action}").uri(), *cases(), TIMEOUT)
    assert (outcome.status, outcome.results) == (1, None)
    assert named in outcome.stderr


def test_case_that_keeps_dying_spares_the_others(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:crash:mechanism=CKM_AES_GCM")
    outcome = p11bench(hsm.uri(), *cases("aes-gcm,aes-ecb", "decrypt", "1,2,3,4,5,6,7,8"))
    assert [row["algorithm"] for row in outcome.results["benchmarks"]] == ["aes-ecb"] * 8
    assert len(outcome.results["failed"]) == 8
    assert hsm.count("faults_fired") == 3


def test_source_that_keeps_dying_is_given_up(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_CreateObject:crash")
    outcome = p11bench(hsm.uri(), "null", *cases(concurrency="1,2,3", key_bits="128,256"))
    assert [row["source"] for row in outcome.results["benchmarks"]] == ["null"] * 12
    *failed_cases, finalize = outcome.results["failed"]
    assert len(failed_cases) == 12 and "could no longer be used" in failed_cases[-1]["reason"]
    # Nothing has shown that this token does not store the keys that it died making.
    assert "may be left" in finalize["reason"]
    assert hsm.count("faults_fired") == 7


def test_sporadic_errors_are_counted_and_kept_out_of_the_figures(p11bench, fake_hsm):
    hsm = fake_hsm(f"personality=luna;fault=C_Encrypt:CKR_DEVICE_ERROR:{TIMED}:every=2:times=5;"
                   "fault=C_EncryptInit:0x80000024:after=40:times=3")
    outcome = p11bench(hsm.uri(), *cases(operations="encrypt", concurrency=60))
    row = rows(outcome)["aes-gcm/encrypt"]
    assert outcome.status == 1
    assert row["errors_by_code"] == {"C_Encrypt: CKR_DEVICE_ERROR": 5,
                                     "C_EncryptInit: CKR_TIMEOUT (0x80000024)": 3}
    assert row["requests"] == 60 * row["iterations"] - row["window_errors"]
    assert sum(count for _, _, count in row["latency_histogram"]) == row["requests"]
    assert row["items_per_second"] == pytest.approx(row["requests"] / row["window_us"] * 1e6, 1e-3)
    assert "errors" in warnings_of(row)


def test_sporadic_errors_in_set_up_are_ridden_out(p11bench, fake_hsm):
    hsm = fake_hsm(";".join(f"fault={call}:CKR_DEVICE_ERROR:times=2" for call in (
        "C_GetTokenInfo", "C_OpenSession", "C_CreateObject", "C_Encrypt", "C_Decrypt")))
    assert len(measured(p11bench(hsm.uri(), *cases()))) == 2
    assert hsm.count("faults_fired") == 10


@pytest.mark.parametrize("settings, algorithm, operation, call", [
    ("personality=luna-fips", "aes-gcm", "encrypt", "C_Encrypt"),
    ("personality=luna", "rsa-aes-wrap", "wrap", "C_UnwrapKey"),
    ("rsa-aes-wrap=right;kwp=", "rsa-aes-wrap", "unwrap", "C_UnwrapKey")])
def test_device_error_is_not_taken_for_lack_of_support(
        p11bench, fake_hsm, settings, algorithm, operation, call):
    hsm = fake_hsm(f"{settings};fault={call}:CKR_DEVICE_ERROR")
    outcome = p11bench(hsm.uri(), *cases(algorithm, operation), "--oaep_hash=sha1")
    assert f"{call}: CKR_DEVICE_ERROR" in reasons(outcome, "failed")[f"{algorithm}/{operation}"]


@pytest.mark.parametrize("code", [
    "CKR_SESSION_HANDLE_INVALID", "CKR_USER_NOT_LOGGED_IN", "CKR_DEVICE_REMOVED"])
def test_lost_session_login_or_device_fails_the_case(p11bench, fake_hsm, code):
    hsm = fake_hsm(f"fault=C_Encrypt:{code}:{TIMED}:once")
    assert_only_encryption_failed(p11bench(hsm.uri(), *BURST), code)
    assert hsm.count("C_Login") == 2


@pytest.mark.parametrize("duration", ["10ms", "1h"])
def test_device_that_stops_working_gets_no_figure(p11bench, fake_hsm, duration):
    hsm = fake_hsm(f"fault=C_Encrypt:CKR_DEVICE_ERROR:{TIMED}")
    outcome = p11bench(hsm.uri(), *cases("aes-gcm", "encrypt", 60, duration=duration), TIMEOUT)
    assert (outcome.status, rows(outcome)) == (1, {})
    assert "nothing succeeds any more: C_Encrypt: CKR_DEVICE_ERROR" in reasons(
        outcome, "failed")["aes-gcm/encrypt"]


@pytest.mark.parametrize("trigger, logins", [("after=5", 3), ("mechanism=CKM_AES_GCM", 1)])
def test_runner_is_replaced_if_what_worked_fails_too(p11bench, fake_hsm, trigger, logins):
    # A case of one request makes five calls, so the errors begin between two cases. GCM is tried
    # again in a fresh runner, and needs more than five calls there too.
    hsm = fake_hsm(f"fault=C_Encrypt:CKR_DEVICE_ERROR:{trigger}")
    outcome = p11bench(hsm.uri(), *cases("aes-ecb,aes-gcm,aes-cbc", "encrypt", 1, duration="1us"))
    assert list(rows(outcome)) == ["aes-ecb/encrypt", "aes-cbc/encrypt"]
    assert "CKR_DEVICE_ERROR" in reasons(outcome, "failed")["aes-gcm/encrypt"]
    assert hsm.count("C_Login") == logins
