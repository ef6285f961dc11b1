"""--chunk and --api."""

import sys

import pytest

from cases import measured, values

ONCE = ("--key_bits=256", "--concurrency=1", "--benchmark_min_time=1x", "--warmup=0")
STREAM = ("--payload=65MiB", "--chunk=1MiB", *ONCE)
PRINT_PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def test_multi_part_calls_give_the_bytes_of_a_single_call(p11bench, fake_hsm):
    hsm = fake_hsm("personality=luna-fips")
    outcome = p11bench("openssl", hsm.uri(), "--payload=10000", "--chunk=3000", "--aad=5", *ONCE,
                       "--algorithms=aes-gcm,aes-cbc,aes-ctr,aes-cmac,hmac-sha256,sha384")
    rows = measured(outcome)
    assert len(rows) == 2 * 11
    assert set(values(rows, "chunk_bytes", "verified", "round_trips")) == {
        (3000, "known-answer", 0), (3000, "openssl", 5)}
    assert hsm.count("largest_update") == 3000 and " MB/s" in outcome.stdout


def test_a_stream_needs_no_buffer_of_its_size(p11bench):
    outcome = p11bench("openssl", "softhsm", "--algorithms=aes-gcm,sha256", *STREAM,
                       launcher=(sys.executable, "-c", PRINT_PEAK_KB))
    assert values(measured(outcome), "source", "operation") == [
        ("openssl", "encrypt"), ("softhsm", "encrypt"), ("openssl", "decrypt"),
        ("openssl", "digest"), ("softhsm", "digest")]
    assert "holds its output back" in outcome.results["skipped"][0]["reason"]
    assert int(outcome.stderr.split()[-1]) < 60 * 1024


# A stream has 65 updates, and up to four streams come before the timed one.
@pytest.mark.parametrize("algorithm, operation, fault", [
    ("aes-ctr", "encrypt", "C_EncryptUpdate:corrupt:after=30:times=1"),
    ("aes-gcm", "encrypt", "C_EncryptUpdate:corrupt:after=270:times=1"),
    ("aes-ecb", "decrypt", "C_DecryptUpdate:skip:after=30:times=1"),
    ("sha256", "digest", "C_DigestUpdate:skip:after=270:times=1"),
])
def test_one_wrong_chunk_in_a_stream_gets_no_figure(p11bench, fake_hsm, algorithm, operation,
                                                    fault):
    outcome = p11bench(fake_hsm(f"fault={fault}").uri(), f"--algorithms={algorithm}",
                       f"--operations={operation}", *STREAM, "--benchmark_min_time=4x")
    assert measured(outcome, status=1) == []
    assert "wrong bytes" in outcome.results["failed"][0]["reason"]


def test_a_mechanism_with_no_multi_part_form_leaves_the_session_usable(p11bench, nss):
    outcome = p11bench(nss.uri(), "--algorithms=aes-gcm,aes-ctr", "--chunk=16", *ONCE)
    assert values(measured(outcome), "algorithm") == ["aes-ctr"] * 2
    assert "only in single calls" in outcome.results["skipped"][0]["reason"]


def test_message_calls_work_where_there_is_a_3_0_interface(p11bench, nss):
    outcome = p11bench("openssl", nss.uri(), "softhsm", "--algorithms=aes-gcm", "--api=message",
                       "--aad=13", "--keys=1,3", *ONCE, "--benchmark_min_time=20x")
    rows = measured(outcome)
    assert set(values(rows, "api", "verified", "checked_outputs")) == {
        (None, "known-answer", 20), ("message", "openssl", 20)}
    assert len(outcome.results["comparisons"]) == 4
    assert set(values(outcome.results["skipped"], "source")) == {"softhsm"}


def test_message_and_classic_calls_share_a_session(p11bench, nss):
    rows = measured(p11bench(
        nss.uri(), "--mix=1:aes-gcm/encrypt/api:message,1:aes-gcm/decrypt/api:message,"
        "1:aes-gcm/encrypt,1:aes-cbc/decrypt", *ONCE, "--benchmark_min_time=100x"))
    assert values(rows, "requests", "errors") == [(25, 0)] * 4 + [(100, 0)]
