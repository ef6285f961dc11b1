"""Plan files."""

import pytest

from cases import BRIEF, listed, measured, refusal, values

PLAN = """\
algorithms = "aes-gcm"
operations = ["encrypt"]
key_bits = 256
load = "users"
concurrency = [1, 10]
slo = "p90:250ms"
sources = ["null"]

[[workload]]
name = "small"
payload = 12

[[workload]]
name = "large"
payload = "4KiB"
concurrency = 2
"""
NAMES = [f"null/aes-gcm/encrypt/bits:256/{rest}" for rest in (
    "bytes:12/workload:small/users:1", "bytes:12/workload:small/users:10",
    "bytes:4096/workload:large/users:2")]


@pytest.fixture
def plan(p11bench):
    """plan(text) saves a plan and gives the flag that names it."""
    def save(text, encoding="utf-8"):
        (p11bench.folder / "plan.toml").write_bytes(text.encode(encoding))
        return "--plan=plan.toml"
    return save


@pytest.mark.parametrize("text, encoding", [
    (PLAN, "utf-8"),
    (PLAN.replace("\n", "\r\n"), "utf-8-sig"),
    (PLAN, "utf-16"),
    (PLAN.replace(" ", "\u00a0"), "utf-8"),
    (PLAN.replace("p90:250ms", "P90: 250 ms").replace("key_bits", "Key-Bits"), "utf-8"),
    (PLAN.replace("[1, 10]", '"1, 10"').replace("4KiB", "4 kib"), "utf-8"),
    (PLAN.replace('[[workload]]\nname = "small"', "[workload.small]")
     .replace('[[workload]]\nname = "large"', "[workload.large]"), "utf-8"),
], ids=["plain", "bom-crlf", "utf-16", "no-break-spaces", "capitals", "text-lists", "tables"])
def test_a_plan_reads_the_same_however_it_was_saved(p11bench, plan, text, encoding):
    assert listed(p11bench, plan(text, encoding)) == NAMES


def test_the_command_line_overrides_the_plan(p11bench, plan):
    assert listed(p11bench, plan(PLAN), "--workloads=large", "--concurrency=7", "openssl") == [
        "openssl/aes-gcm/encrypt/bits:256/bytes:4096/workload:large/users:7"]


@pytest.mark.parametrize("text, words", [
    (PLAN.replace("payload = 12", "paylod = 12"), ["line 11", "'paylod'", "'payload'"]),
    (PLAN.replace('"4KiB"', '"4 furlongs"'), ["line 15", "payload", "KiB"]),
    (PLAN.replace('"users"', "users"), ["line 4", "quotes"]),
    (PLAN.replace("large", "small"), ["line 13", "name of its own"]),
    (PLAN + 'timeout = "1s"\n', ["line 17", "whole run"]),
    ("duration = 30\n", ["line 1", "unit"]),
    ('[[source]]\nspec = "openssl"\nwrkers = 2\n', ["line 3", "'workers'"]),
    ('[[source]]\nspec = "pkcs11:token=a"\npin-value = 1234\n', ["line 3", "quotes"]),
    ("# Nothing but a comment.\n", ["no settings", "--print_suite"]),
    ("a" + ".a" * 50_000 + " = 1\n", ["nested so deeply"]),
    ("a" + ".a" * 10_000 + " = 1\n", ["line 1"]),
], ids=["key", "value", "syntax", "name", "place", "unit", "option", "pin", "empty", "too-deep",
        "deep"])
def test_a_mistake_is_refused_with_its_line(p11bench, plan, text, words):
    message = refusal(p11bench(plan(text)))
    assert [word for word in ["plan.toml", *words] if word not in message] == [], message


def test_each_source_has_its_own_environment(p11bench, plan, fake_hsm):
    hsm = fake_hsm()
    sources = "".join(f"""
        [source.{name}]
        spec = "pkcs11:token={hsm.label}"
        module-path = "{hsm.module}"
        pin-value = "{hsm.pin}"
        transport = "{name}"
        env = {{ FAKE_HSM = "serial={serial}" }}
        """ for name, serial in (("ntls", "111"), ("stc", "222")))
    outcome = p11bench(plan('algorithms = "random"\nconcurrency = 1\n' + sources), *BRIEF)
    assert values(measured(outcome), "source") == ["ntls", "stc"]
    assert values(outcome.results["context"]["sources"], "transport", "serial") == [
        ("ntls", "111"), ("stc", "222")]
    assert hsm.pin not in repr(outcome.results) + outcome.stdout + outcome.stderr
