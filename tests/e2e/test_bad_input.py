"""Bad input gets one message with the cause and the fix, and nothing is measured or lost."""

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, refusal
from modules import pkcs11_uri

SMALL = (*ONE_TASK, *BRIEF, "--concurrency=1")


@pytest.mark.parametrize("arguments, words", [
    ("--concurency=1", ["--concurency", "--concurrency"]),
    ("--algorithms=aes-gmc", ["aes-gmc", "'aes-gcm'"]),
    ("--operations=sing", ["sing", "'sign'"]),
    ("--suite=xsk", ["xsk", "'xks'"]),
    ("opnessl", ["opnessl", "openssl, softhsm"]),
    ("reprot a.json", ["unknown command", "'report'"]),
    ("--threads=4", ["--threads", "--concurrency"]),
    ("--module=vendor.so", ["--module", "module-path="]),
    ("results.json", ["results.json", "p11bench report"]),
    ("plan.toml", ["plan.toml", "--plan="]),
    ("pkcs11:tokn=lab", ["tokn", "'token'"]),
    ("openssl?wrkers=2", ["wrkers", "'workers'"]),
    ("a=null a=openssl", ["two sources", "NAME="]),
    ("--key_bits=1024", ["1024", "2048"]),
    ("--algorithms=aes-gcm --key_bits=2048", ["no case", "--list_algorithms"]),
    ("--payload=65MiB", ["--payload", "64 MiB"]),
    ("--payload=-1", ["--payload", "64 MiB"]),
    ("--payload=4K", ["--payload", "KiB"]),
    ("--concurrency=0", ["--concurrency", "1 to 1000000"]),
    ("--concurrency=1000001", ["--concurrency", "1 to 1000000"]),
    ("--concurrency=1,000", ["--concurrency", "1000"]),
    ("--concurrency", ["--concurrency", "needs a value"]),
    ("null?workers=10001", ["workers", "1 to 10000"]),
    ("--duration=5", ["--duration", "unit"]),
    ("--duration=0s", ["--duration", "above 0"]),
    ("--repetitions=0", ["--repetitions", "1 to"]),
    ("--slo=250ms", ["--slo", "p90:250ms"]),
    ("--slo=p100:1s", ["--slo", "p99.9"]),
    ("--fail_on=slowness", ["--fail_on", "required-rate"]),
    ("--search --slo=p90:1s --load=burst", ["--search", "--load=users"]),
    ("--load=rate", ["--rate"]),
    ("--load=rate --rate=nan", ["--rate", "not a number"]),
    ("--benchmark_filter=nothing", ["matches no case", "--benchmark_list_tests"]),
    ("--benchmark_filter=(", ["regular expression"]),
    ("--benchmark_min_time=0x", ["--benchmark_min_time", "1 to"]),
    ("--benchmark_time_unit=min", ["--benchmark_time_unit", "ms"]),
    ("null?processes=257", ["processes", "1 to 256"]),
    ("--benchmark_context=kernel=mine", ["kernel", "taken"]),
    ("--suite=xks --plan=mine.toml", ["not both"]),
    ("--plan=absent.toml", ["absent.toml", "No such file"]),
    ("--out=absent/results.json", ["absent/results.json", "--out"]),
    ("--out=.", ["not a regular file"]),
    ("--resume --overwrite", ["not both"]),
    ("softhsm?workers=10000 --algorithms=aes-gcm --payload=64MiB --concurrency=10000",
     ["memory", "--payload"]),
])
def test_wrong_usage(p11bench, arguments, words):
    message = refusal(p11bench(*arguments.split()))
    assert [word for word in words if word not in message] == [], message
    assert list(p11bench.folder.iterdir()) == []


def test_a_flag_like_no_other_gets_no_suggestion(p11bench):
    assert "did you mean" not in refusal(p11bench("--xyz=70"))


@pytest.mark.parametrize("pattern", ["(.*)*x", "(.|.)*(.*)*x", "(" * 999 + "x" + ")*" * 999 + "x"],
                         ids=["stars", "choices", "deep"])
def test_no_filter_hangs(p11bench, pattern):
    assert "matches no case" in refusal(p11bench("null", f"--benchmark_filter={pattern}"))


def test_wrong_usage_is_found_before_a_module_is_loaded(p11bench, fake_hsm):
    hsm = fake_hsm()
    before = hsm.counts()
    for flag in ("--payload=1GB", "--benchmark_filter=nothing", "--out=absent/results.json"):
        refusal(p11bench(hsm.uri(), flag))
    assert hsm.counts() == before


def test_an_existing_file_is_replaced_only_on_request(p11bench):
    path = p11bench.folder / "precious.json"
    path.write_text("precious")
    assert "--overwrite" in refusal(p11bench("null", *SMALL, f"--out={path}"))
    assert "not valid JSON" in refusal(p11bench("null", *SMALL, f"--out={path}", "--resume"))
    assert "absent.so" in refusal(p11bench(
        pkcs11_uri("/absent.so", "lab"), f"--out={path}", "--overwrite"), status=1)
    assert path.read_text() == "precious"
    assert len(measured(p11bench("null", *SMALL, f"--out={path}", "--overwrite"))) == 1


def test_a_uri_must_match_one_token(p11bench, make_token):
    first = make_token("first")
    make_token("second")
    for label in ("third", None):
        message = refusal(p11bench(pkcs11_uri(first.module, label), *SMALL), status=1)
        assert "first" in message and "second" in message
    assert list(p11bench.folder.iterdir()) == []


def test_flags_may_be_spelled_in_several_ways(p11bench):
    assert listed(p11bench, "run", "null", "--key-bits", "256", "-algorithms=AES_GCM",
                  "--operations=encrypt", "--payload=1KB, 1 KiB", "--concurrency=1e6") == [
        f"null/aes-gcm/encrypt/bits:256/bytes:{size}/burst:1000000" for size in (1000, 1024)]


def test_a_flag_that_applies_to_no_case_is_noted(p11bench):
    outcome = p11bench("openssl", *SMALL, "--think=1s", "--added_rtt=1ms")
    assert len(measured(outcome)) == 1
    assert "--think is ignored" in outcome.stderr and "--added_rtt is ignored" in outcome.stderr
