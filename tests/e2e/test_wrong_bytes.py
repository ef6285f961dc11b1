"""Nothing hides wrong bytes, and nothing else is called that."""

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal, values

HMAC = ("--algorithms=hmac-sha256", "--operations=sign")
DECRYPT = ("--algorithms=aes-gcm", "--operations=decrypt", "--key_bits=256")


def has_no_figure(outcome):
    assert outcome.status == 1, outcome
    return (outcome.results["benchmarks"] == []
            and "wrong-bytes" in values(outcome.results["failed"], "cause"))


@pytest.mark.parametrize("flags", [(), ("--stop_if=errors:1%",)])
def test_stop_if_leaves_them_what_they_are(p11bench, fake_hsm, flags):
    command = (fake_hsm("fault=C_Decrypt:corrupt:after=100:once").uri(), *DECRYPT, "--warmup=0",
               "--concurrency=1,2,3", "--benchmark_min_time=40x", "--out=results.json")
    outcome = p11bench(*command, *flags)
    assert has_no_figure(outcome) and len(outcome.results["withdrawn"]) == 1
    assert has_no_figure(p11bench(*command, "--resume"))


@pytest.mark.parametrize("key", [None, "mine"])
def test_a_crash_does_not_take_them_along(p11bench, fake_hsm, token, key):
    token.add_aes_key("mine")
    hsm = fake_hsm("fault=C_Encrypt:corrupt:after=100:times=200;"
                   "fault=C_Encrypt:crash:after=300:once")
    assert has_no_figure(p11bench(hsm.uri(key=key), *ONE_TASK, "--rate=500", "--concurrency=2",
                                  "--duration=1s", "--warmup=0", "--interval=100ms", "--reconnect"))


@pytest.mark.parametrize("ending", ["stop", "loss"])
def test_nor_does_a_load_that_is_cut_short(p11bench, fake_hsm, ending):
    loss = ";fault=C_Encrypt:CKR_DEVICE_REMOVED:after=40" if ending == "loss" else ""
    hsm = fake_hsm("fault=C_Encrypt:corrupt:after=20:once" + loss)
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--rate=100", "--duration=4s", "--warmup=0")
    if ending == "stop":
        run.wait_until(lambda: hsm.count("C_Encrypt") > 30)
        run.process.terminate()
    assert "wrong-bytes" in values(run.wait().results["failed"], "cause")


@pytest.mark.parametrize("room", [6000, 9000, 12000])
def test_they_outlast_a_file_that_cannot_grow(p11bench, fake_hsm, room):
    # The fake's own counts must fit too.
    hsm = fake_hsm("fault=C_Decrypt:corrupt:after=150:once")
    command = (hsm.uri(), *DECRYPT, "--concurrency=1,2,3,4,5,6,7,8,9", "--warmup=0",
               "--benchmark_min_time=5x", "--out=results.json")
    assert p11bench(*command, launcher=["prlimit", f"--fsize={room + 2000}"]).status == 1
    assert hsm.count("faults_fired") == 1
    resumed = p11bench(*command, "--resume")
    assert has_no_figure(resumed) if resumed.status == 1 else "wrong bytes" in refusal(resumed)


@pytest.mark.parametrize("work, call", [
    (HMAC, "C_Sign"), (("--algorithms=sha256",), "C_Digest"),
    (("--algorithms=aes-cbc", "--operations=encrypt", "--key_bits=256"), "C_Encrypt"),
    (("--algorithms=ecdsa", "--operations=sign", "--key_bits=256"), "C_Sign"),
    (DECRYPT, "C_Decrypt"), ((*HMAC, "--chunk=16"), "C_SignFinal")])
@pytest.mark.parametrize("buffers", ["", ";least-buffer=4096"])
def test_what_a_buffer_held_satisfies_no_check(p11bench, fake_hsm, work, call, buffers):
    hsm = fake_hsm(f"fault={call}:partial:after=50{buffers}")
    assert has_no_figure(p11bench(hsm.uri(), *work, "--concurrency=1", "--warmup=0",
                                  "--benchmark_min_time=200x"))


@pytest.mark.parametrize("call", range(1, 9))
def test_one_wrong_encryption_is_found_wherever_it_comes(p11bench, fake_hsm, call):
    hsm = fake_hsm(f"fault=C_Encrypt:corrupt:after={call - 1}:once")
    assert has_no_figure(p11bench(hsm.uri(), *ONE_TASK, "--concurrency=1", "--warmup=0",
                                  "--benchmark_min_time=20x"))


def test_a_code_of_all_ones_is_an_ordinary_error(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:0xFFFFFFFFFFFFFFFF:after=20:every=10")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--concurrency=1", "--benchmark_min_time=100x",
                       "--warmup=0")
    (row,) = outcome.results["benchmarks"]
    assert row["errors"] > 0 and "wrong bytes" not in outcome.stdout


def test_a_session_may_have_the_handle_0(p11bench, fake_hsm):
    assert measured(p11bench(fake_hsm("zero-session").uri(), "--algorithms=session,aes-gcm",
                             "--key_bits=256", "--concurrency=2", *BRIEF))


@pytest.mark.parametrize("algorithm, shape, variant", [
    ("aes-cmac", "short", {"mac_bytes": "8"}), ("hmac-sha256", "short", {"mac_bytes": "16"}),
    ("ecdsa", "der", {"signature": "der"})])
def test_an_unusual_form_is_a_variant(p11bench, fake_hsm, algorithm, shape, variant):
    command = (f"--algorithms={algorithm}", "--operations=sign", "--key_bits=256",
               "--concurrency=2", "--warmup=0", "--benchmark_min_time=50x")
    (row,) = measured(p11bench(fake_hsm(f"fault=C_Sign:{shape}").uri(), *command))
    assert variant.items() <= row["variant"].items() and row["verified"] == "openssl"
    assert has_no_figure(p11bench(
        fake_hsm(f"fault=C_Sign:{shape};fault=C_Sign:corrupt:after=60").uri(), *command))


def test_a_form_that_the_token_does_not_verify_costs_only_that_case(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("fault=C_Sign:der").uri(), "--algorithms=ecdsa", "--key_bits=256",
                       "--concurrency=1", *BRIEF)
    assert values(measured(outcome), "operation") == ["sign"]
    assert "form of its own" in outcome.results["skipped"][0]["reason"]


def test_a_wrong_length_is_named(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("fault=C_Sign:short").uri(), "--algorithms=ed25519",
                       "--operations=sign", "--concurrency=1", *BRIEF)
    assert has_no_figure(outcome) and "has 32 bytes" in outcome.results["failed"][0]["reason"]
