"""The mix of list, create, get, rename and delete."""

import pytest

from cases import LOADS, measured, values

SMALL = ("--suite=lifecycle", "--population=10", "--duration=100ms")
PARTS = {"list", "create", "get", "rename", "delete"}


@pytest.mark.parametrize("load", LOADS)
def test_each_operation_has_a_row_and_they_add_up(p11bench, load):
    outcome = p11bench(*SMALL, *LOADS[load], "--concurrency=5")
    *parts, whole = measured(outcome)
    assert values([whole], "source", "operation", "population") == [("softhsm", "all", 10)]
    counts = values(parts, "requests")
    assert sum(counts) == whole["requests"]
    # Each worker goes through the five in turn.
    assert max(counts) - min(counts) <= whole["workers"]
    assert set(values(parts, "operation")) == PARTS or whole["requests"] < 5 * whole["workers"]
    assert values(outcome.results["skipped"], "source", "reason") == [
        ("openssl", "OpenSSL has no key store")]


# SoftHSM sometimes fails to make a token object while another thread searches.
@pytest.mark.parametrize("storage, users", [("session", 2), ("token", 1)])
def test_the_population_is_steady_and_other_keys_are_untouched(p11bench, fake_hsm, storage, users):
    hsm = fake_hsm()
    hsm.token.add_aes_key("payroll")
    before = hsm.token.objects()
    rows = measured(p11bench(hsm.uri(), *SMALL, f"--concurrency={users}",
                             f"--key_storage={storage}"))
    assert rows[-1]["key_storage"] == storage
    assert 10 < hsm.count("peak_objects") <= 10 + users
    assert hsm.token.objects() == before


@pytest.mark.parametrize("function", ["C_SetAttributeValue", "C_DestroyObject"])
def test_a_call_that_only_claims_success_fails_the_case(p11bench, fake_hsm, function):
    outcome = p11bench(fake_hsm(f"fault={function}:skip").uri(), *SMALL, "--concurrency=2")
    assert measured(outcome, status=1) == []
    assert values(outcome.results["failed"], "operation") == ["all"]


def test_wrong_answers_withdraw_the_earlier_repetitions_parts(p11bench, fake_hsm):
    hsm = fake_hsm()
    flags = (*SMALL, "--load=burst", "--concurrency=1", "--duration=1us", "--warmup=0")
    measured(p11bench(hsm.uri(), *flags))
    hsm.configure(f"fault=C_SetAttributeValue:skip:after={hsm.count('C_SetAttributeValue')}")
    outcome = p11bench(hsm.uri(), *flags, "--repetitions=3")
    assert measured(outcome, status=1) == []
    assert outcome.results["failed"][0]["repetition_index"] > 0


def test_a_token_that_keeps_one_key_for_each_id(p11bench, nss_with_database):
    outcome = p11bench(nss_with_database.uri(), *SMALL, "--key_storage=token", "--load=burst",
                       "--concurrency=1", "--benchmark_min_time=10x")
    assert len(measured(outcome)) == 6
