"""The source option `processes`: several runners of one source on this host."""

import pytest

from cases import BRIEF, ONE_TASK, measured, values


def test_loads_are_totals_and_results_are_merged(p11bench):
    outcome = p11bench("one=null", "three=null?processes=3", *ONE_TASK, "--added_rtt=2ms",
                       "--load=burst,users,rate", "--concurrency=2,7", "--rate=600",
                       "--duration=100ms", "--warmup=0")
    rows = [row for row in measured(outcome) if row["source"] == "three"]
    assert values(rows, "concurrency", "workers", "processes", "ranks") == [
        (2, 2, 3, 1), (7, 7, 3, 1)] * 3
    assert all("/processes:3/" in row["name"] for row in rows)
    assert rows[-1]["requests"] + rows[-1]["unfinished"] == pytest.approx(60, abs=3)
    assert values(outcome.results["comparisons"], "name", "baseline") == [
        (row["name"], "one") for row in rows]
    assert p11bench("report", "run-1.json", "--out=report").status == 0
    assert "3 against 1 processes" in (p11bench.folder / "report" / "report.md").read_text()


@pytest.mark.parametrize("processes", [1, 3])
def test_a_remote_module_takes_one_call_at_a_time_from_each(p11bench, fake_hsm, serve, processes):
    # Calls that hang stay inside the device, where they can be counted.
    hsm = fake_hsm("fault=C_Encrypt:hang:after=20")
    outcome = p11bench(serve(hsm.module).uri(processes=processes), *ONE_TASK, "--timeout=2s",
                       "--algorithms=aes-ecb", "--load=users", "--concurrency=6", "--duration=1h")
    assert "hung in" in outcome.results["failed"][0]["reason"]
    assert hsm.count("faults_fired") == processes


def test_each_makes_and_removes_its_own_keys_on_a_remote_token(p11bench, remote_token, token):
    found = token.objects()
    run = p11bench.start(remote_token.uri(processes=3), *ONE_TASK, "--algorithms=aes-ecb",
                         "--key_storage=token", "--load=users", "--concurrency=6",
                         "--duration=300ms")
    run.wait_until(run.results)
    assert len(run.children()) == 3
    assert values(measured(run.wait()), "workers", "verified") == [(6, "openssl")]
    assert token.objects() == found


def test_a_wrong_pin_costs_one_try(p11bench, fake_hsm):
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(pin_value="not-the-pin", processes=4), *ONE_TASK)
    assert (outcome.status, hsm.count("C_Login")) == (1, 1)


def test_a_crash_in_one_costs_one_case_and_leaves_nothing(p11bench, fake_hsm, token):
    hsm = fake_hsm("fault=C_Encrypt:crash:once")
    outcome = p11bench(hsm.uri(processes=2), *ONE_TASK, *BRIEF, "--concurrency=2,4",
                       "--key_storage=token")
    assert values(measured(outcome, status=1), "concurrency") == [4]
    assert not token.objects()


def test_throwaway_tokens_are_apart_and_removed(p11bench):
    assert measured(p11bench("softhsm?processes=2", *ONE_TASK, *BRIEF, "--concurrency=2"))
    assert list(p11bench.temporary_folder.iterdir()) == []
