"""The Transit source against the real Vault, directly and through a relay that meddles."""

import os
import pathlib
import re
import signal

import pytest

from cases import BRIEF, ONE_TASK, listed, measured, refusal, values, warning_codes
from live import LIVE, LiveSteps
from processes import has_ended, wait_until

ONE = (*ONE_TASK, *BRIEF, "--concurrency=1")
UNTIL_STOPPED = (*ONE_TASK, "--rate=50", "--concurrency=2", "--duration=5m", "--warmup=0",
                 "--interval=50ms", LIVE)
ALL = ("--algorithms=aes-gcm,rsa-oaep,rsa-pkcs1,rsa-pkcs1-sign,rsa-pss,ecdsa,ed25519,envelope,"
       "envelope-leased", "--key_bits=256,2048", "--concurrency=2", *BRIEF)


def manuals_policy():
    text = (pathlib.Path(__file__).parents[2] / "docs" / "services.md").read_text()
    return {path: " ".join(re.findall(r"\w+", rights)) for path, rights in re.findall(
        r'^path "transit/(\S+)" +\{ capabilities = \[(.*)\]', text, re.MULTILINE)}


def test_every_algorithm_checks_out_under_the_manuals_policy(p11bench, transit):
    transit.call("POST", "keys/p11bench-of-somebody", type="aes256-gcm96")
    outcome = p11bench(transit.spec(), *ALL, "--batch=1,3", "--aad=5", "--documents=2",
                       env={"VAULT_TOKEN": transit.token(manuals_policy())})
    rows = measured(outcome)
    assert len(rows) == 2 * (7 * 2 + 2) and set(values(rows, "verified")) == {"openssl"}
    assert all(row["checked_outputs"] == row["requests"] for row in rows
               if row["algorithm"] == "aes-gcm")
    assert {row["round_trips"] for row in rows if row["algorithm"] == "envelope"} == {2}
    assert transit.keys() == ["p11bench-of-somebody"] and "none is left" in outcome.stdout


def test_mixes_many_keys_and_processes(p11bench, transit):
    rows = measured(p11bench(
        transit.spec(processes=2), "--mix=3:aes-gcm/decrypt/256/32/batch:2,1:ecdsa/sign/256",
        "--keys=6", "--concurrency=8", "--benchmark_min_time=20x", "--warmup=0"))
    assert values(rows, "keys_used", "batch") == [(6, 2), (6, None), (None, None)]
    assert transit.keys() == []


def test_a_batch_is_one_request_and_counts_its_items(p11bench, relay):
    (row,) = measured(p11bench(relay.spec(), *ONE_TASK, "--batch=50", "--concurrency=1",
                               "--benchmark_min_time=20x", "--warmup=0"))
    assert row["name"] == "transit/aes-gcm/encrypt/bits:256/bytes:64/batch:50/burst:1"
    assert row["requests"] == 20 <= relay.calls["encrypt"] < 50
    assert row["batch_items_per_second"] == pytest.approx(50 * row["items_per_second"])
    assert row["bytes_per_second"] == pytest.approx(64 * row["batch_items_per_second"])


@pytest.mark.parametrize("work", [
    (*ONE_TASK, "--batch=50"), ("--mix=1:aes-gcm/encrypt/256/32/batch:50,1:ecdsa/sign/256",)])
def test_a_batch_is_not_held_against_a_single_item(p11bench, transit, work):
    outcome = p11bench("openssl", transit.spec(), *BRIEF, "--concurrency=2", *work)
    assert len({row["source"] for row in measured(outcome)}) == 2
    assert "against" not in outcome.stdout and not outcome.results["comparisons"]


def test_the_batch_suite_has_batches_only_where_they_exist(p11bench):
    names = listed(p11bench, "--suite=batch", "openssl", "transit:https://127.0.0.1:1/transit")
    assert [sum(name.startswith(source) and "workload:batch" in name for name in names)
            for source in ("openssl", "transit")] == [16, 96]


@pytest.mark.parametrize("operation,change,words", [
    ("encrypt", lambda items: items[:-1], "wrong bytes: a batch's reply has another number"),
    ("encrypt", lambda items: items[::-1], "wrong bytes"),
    ("decrypt", lambda items: items[:-1] + items[:1], "wrong bytes"),
    ("encrypt", lambda items: items[:-1] + [{"error": "no room"}], "item of the batch failed: no"),
    ("verify", lambda items: [{"valid": True}] * len(items), "a forged message was accepted")])
def test_each_item_of_a_batch_is_checked(p11bench, relay, operation, change, words):
    relay.tamper = lambda name, reply: (
        (200, {"data": {"batch_results": change(reply[1]["data"]["batch_results"])}})
        if name == operation else reply)
    outcome = p11bench(relay.spec(), *BRIEF, "--algorithms=aes-gcm,ed25519", "--key_bits=256",
                       f"--operations={operation}", "--batch=4", "--concurrency=1")
    assert outcome.results["benchmarks"] == [] and words in outcome.results["failed"][0]["reason"]


def test_an_existing_key_is_used_and_not_changed(p11bench, transit, relay):
    transit.call("POST", "keys/theirs", type="aes256-gcm96", exportable=True)
    transit.call("POST", "keys/theirs/rotate")
    before = transit.call("GET", "keys/theirs")["data"]
    outcome = p11bench(relay.spec(key="theirs"), *ALL, env={"VAULT_TOKEN": transit.token(
        {"keys/theirs": "read", "+/theirs": "update", "datakey/plaintext/theirs": "update"})})
    assert set(values(measured(outcome), "verified")) == {"round-trip"}
    assert "the existing one is AES-256" in outcome.results["skipped"][0]["reason"]
    assert transit.call("GET", "keys/theirs")["data"] == before
    assert not {"export", "POST keys", "denied"} & set(relay.calls)


def test_no_key_is_made_by_a_slip_or_after_a_deletion(p11bench, transit):
    assert "there is no key 'thiers'" in refusal(p11bench(transit.spec(key="thiers"), *ONE), 1)
    assert "no Transit engine" in refusal(
        p11bench(transit.spec().replace(transit.mount, "other"), *ONE), 1)
    transit.call("POST", "keys/theirs", type="aes256-gcm96")
    transit.call("POST", "keys/theirs/config", deletion_allowed=True)
    run = p11bench.start(transit.spec(key="theirs"), *UNTIL_STOPPED)
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True)
    transit.call("DELETE", "keys/theirs")
    steps.wait(run, served=False, count=3)
    assert transit.keys() == []
    assert "the key was not found" in run.wait().results["failed"][0]["reason"]


def test_nothing_is_written_to_another_kind_of_engine(p11bench, transit):
    transit.vault.call("POST", f"sys/mounts/{transit.mount}-kv", type="kv")
    source = transit.spec().replace(transit.mount, f"{transit.mount}-kv")
    assert "(it is of type kv)" in refusal(p11bench(source, *ONE), 1)
    assert "data" not in transit.vault.call("LIST", f"{transit.mount}-kv")


def test_a_plans_own_variable_comes_before_the_shells(p11bench, transit):
    token = transit.token({**manuals_policy(), "export/encryption-key/p11bench-*": "deny"})
    (p11bench.folder / "plan.toml").write_text(
        f'[[source]]\nspec = "{transit.spec()}"\nenv = {{VAULT_TOKEN = "{token}"}}\n')
    outcome = p11bench("--plan=plan.toml", *ONE)
    assert values(measured(outcome), "verified") == ["round-trip"]
    assert token not in repr([outcome, outcome.results])


def test_a_refused_token_is_sent_once(p11bench, relay):
    outcome = p11bench(relay.spec(processes=3), relay.spec(name="again", token_env="VAULT_TOKEN"),
                       *ONE, env={"VAULT_TOKEN": "hvs.not-the-token"})
    assert "invalid token" in refusal(outcome, 1) and relay.calls["denied"] == 1


def test_a_token_that_cannot_delete_makes_no_key(p11bench, transit):
    token = transit.token({**manuals_policy(), "keys/p11bench-*": "create read update"})
    outcome = p11bench(transit.spec(), *ONE, env={"VAULT_TOKEN": token})
    assert "may not configure and delete" in outcome.results["skipped"][0]["reason"]
    assert transit.keys() == []


def test_a_token_that_cannot_export_gets_a_round_trip(p11bench, transit):
    token = transit.token({**manuals_policy(), "export/encryption-key/p11bench-*": "deny"})
    (row,) = measured(p11bench(transit.spec(), *ONE, env={"VAULT_TOKEN": token}))
    assert row["verified"] == "round-trip" and "HTTP 403" in str(row["fallbacks"])


def test_a_revoked_token_leaves_keys_that_clean_removes(p11bench, transit, relay):
    token = transit.token(manuals_policy())
    run = p11bench.start(relay.spec(), *UNTIL_STOPPED, env={"VAULT_TOKEN": token})
    LiveSteps(p11bench).wait(run, served=True)
    transit.vault.call("POST", "auth/token/revoke", token=token)
    (left,) = run.wait().results["left_on_token"]
    assert 1 <= relay.calls["denied"] <= 2
    assert left["names"] == transit.keys() != [] and "p11bench clean" in left["command"]
    assert "removed 1 object" in p11bench("clean", transit.spec()).stdout and not transit.keys()


def test_a_key_whose_server_dies_before_it_replies_is_not_forgotten(p11bench, transit, relay):
    def die(name, reply):
        if name == "POST keys":
            relay.stop()
        return reply

    relay.tamper = die
    (left,) = p11bench(relay.spec(), *ONE).results["left_on_token"]
    assert left["at_most"] == len(transit.keys()) == 1


def test_vaults_own_quota_shows_as_throttling(p11bench, transit):
    transit.vault.call("POST", f"sys/quotas/rate-limit/{transit.mount}", rate=20,
                       path=transit.mount)
    (row,) = measured(p11bench(transit.spec(), *ONE_TASK, "--concurrency=100", "--warmup=0",
                               "--benchmark_min_time=2x"), status=1)
    assert set(row["errors_by_code"]) == {
        "encrypt: throttled (HTTP 429: rate limit quota exceeded)"}
    assert "throttled" in warning_codes(row)
    transit.vault.call("DELETE", f"sys/quotas/rate-limit/{transit.mount}")
    assert transit.keys() == []


@pytest.mark.parametrize("victim", ["interrupted", "runner", "all"])
def test_keys_go_however_a_run_ends(p11bench, transit, victim):
    run = p11bench.start(transit.spec(), *UNTIL_STOPPED, "--keys=4")
    LiveSteps(p11bench).wait(run, served=True)
    assert "Kept 4 objects of a run that is still" in p11bench("clean", transit.spec()).stdout
    (runner,) = run.children()
    if victim == "all":
        run.process.send_signal(signal.SIGSTOP)
    if victim != "interrupted":
        os.kill(runner, signal.SIGKILL)
        wait_until(lambda: has_ended(runner))
    if victim != "runner":
        run.process.send_signal(signal.SIGKILL if victim == "all" else signal.SIGINT)
    assert ("left_on_token" in run.wait().results) == (victim == "all")
    if victim == "all":
        assert "removed 4 object" in p11bench("clean", transit.spec()).stdout
    assert transit.keys() == []


def test_batch_applies_to_the_parts_of_a_mix(p11bench, transit):
    rows = measured(p11bench(transit.spec(), "--mix=1:aes-gcm/encrypt,1:aes-gcm/decrypt/batch:2",
                             "--batch=50", "--concurrency=2", "--benchmark_min_time=9x"))
    assert values(rows, "batch") == [50, 2, None]
