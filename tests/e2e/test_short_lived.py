"""Sessions, logins and whole visits."""

import pytest

from cases import BRIEF, ONE_TASK, measured, values

FEW = ("--concurrency=1", "--benchmark_min_time=5x", "--warmup=0")
STEPS = {"session": ["open", "close"], "login": ["login", "logout"],
         "visit": ["initialize", "open", "login", "find", "operate", "close", "finalize"]}


def test_each_step_has_a_row_and_other_cases_go_on_afterwards(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_Login:20ms")
    outcome = p11bench(hsm.uri(), "--algorithms=aes-cbc,session,login,visit,aes-gcm",
                       "--operations=all,decrypt", "--key_bits=256", *FEW)
    rows = measured(outcome)
    assert values(rows[1:-1], "algorithm", "operation", "requests") == [
        (algorithm, step, 5) for algorithm, steps in STEPS.items() for step in (*steps, "all")]
    *steps, visit = (row for row in rows if row["algorithm"] == "visit")
    assert steps[2]["latency_min_us"] >= 20_000
    assert sum(values(steps, "service_mean_us")) <= visit["service_mean_us"]
    assert visit["checked_outputs"] == 5 and hsm.count("C_Finalize") > 5
    assert (hsm.count("logins_bad"), hsm.count("open_sessions"), hsm.token.objects()) == (0, 0, [])

    start_up = outcome.results["context"]["sources"][0]["start_up_us"]
    assert list(start_up) == ["load", "initialize", "find_token", "open", "login"]
    assert start_up["login"] >= 20_000


def test_a_visit_can_use_an_existing_key(p11bench, fake_hsm):
    hsm = fake_hsm()
    hsm.token.add_aes_key("payroll")
    before = hsm.token.objects()
    rows = measured(p11bench(hsm.uri(key="payroll"), "--algorithms=visit", *FEW))
    assert rows[-1]["variant"]["key"] == "existing"
    assert hsm.count("objects_made") == 0 and hsm.token.objects() == before


@pytest.mark.parametrize("algorithm", ["login", "visit"])
@pytest.mark.parametrize("fault, after", [
    ("CKR_PIN_INCORRECT", 1), ("CKR_PIN_INCORRECT", 9), ("CKR_DEVICE_ERROR", 9), ("crash", 9)])
def test_a_pin_that_fails_once_is_never_sent_again(p11bench, fake_hsm, algorithm, fault, after):
    hsm = fake_hsm(f"fault=C_Login:{fault}:after={after}")
    outcome = p11bench(hsm.uri(processes=2), f"--algorithms={algorithm},aes-cbc", "--load=users",
                       "--concurrency=4,8", "--duration=1m", "--reconnect")
    assert measured(outcome, status=1) == []
    # Each runner logs in at the start, and only the first goes on to repeat it.
    assert (hsm.count("faults_fired"), hsm.count("C_Login")) == (1, after + 2)
    assert bool(hsm.token.objects()) == ("left_on_token" in outcome.results)


def test_a_wrong_pin_is_sent_once(p11bench, fake_hsm):
    hsm = fake_hsm()
    assert p11bench(hsm.uri(pin_value="wrong"), "--algorithms=login,visit").status == 1
    assert hsm.count("C_Login") == 1


def test_a_login_at_a_pin_pad_is_not_repeated(p11bench, fake_hsm):
    hsm = fake_hsm("pin-flags=protected-path")
    outcome = p11bench(hsm.uri(pin_value=None), "--algorithms=login,visit,session", *FEW)
    assert values(measured(outcome), "algorithm") == ["session"] * 3
    assert values(outcome.results["skipped"], "algorithm") == ["login", "visit"]
    assert hsm.count("C_Login") == 1


@pytest.mark.parametrize("algorithm, fault", [
    ("session", "C_OpenSession:skip:after=1"), ("session", "C_CloseSession:skip"),
    ("login", "C_Login:skip:after=1"), ("login", "C_Logout:skip"),
    ("visit", "C_Decrypt:corrupt:after=5"), ("visit", "C_Finalize:skip")])
def test_a_step_that_only_claims_success_gets_no_figure(p11bench, fake_hsm, algorithm, fault):
    hsm = fake_hsm(f"fault={fault}")
    assert measured(p11bench(hsm.uri(), f"--algorithms={algorithm}", *FEW), status=1) == []
    assert hsm.token.objects() == []


def test_sessions_are_opened_within_the_stated_limit(p11bench, fake_hsm):
    rows = measured(p11bench(fake_hsm("max-sessions=4").uri(), "--algorithms=session",
                             "--concurrency=10", *BRIEF))
    assert values(rows[-1:], "workers", "workers_limited_by", "errors") == [(3, "sessions", 0)]


def test_every_source_records_its_start(p11bench):
    sources = p11bench(*ONE_TASK, "--concurrency=1", *BRIEF).results["context"]["sources"]
    assert [list(source["start_up_us"]) for source in sources] == [
        ["load"], ["initialize", "open", "login"]]


@pytest.mark.parametrize("algorithm, turns", [("visit", "off"), ("login", "auto")])
def test_a_pin_that_one_source_had_refused_is_not_sent_by_another(
        p11bench, fake_hsm, algorithm, turns):
    hsm = fake_hsm("fault=C_Login:CKR_PIN_INCORRECT:after=40")
    outcome = p11bench(f"a={hsm.uri()}", f"b={hsm.uri()}", f"--algorithms={algorithm}",
                       "--duration=1m", f"--interleave={turns}")
    assert measured(outcome, status=1) == []
    assert hsm.count("faults_fired") == 1


@pytest.mark.parametrize("algorithm, call", [("session", "C_CloseSession"), ("login", "C_Login")])
def test_a_step_that_starts_to_lie_under_load_gets_no_figure(p11bench, fake_hsm, algorithm, call):
    outcome = p11bench(fake_hsm(f"fault={call}:skip:after=4").uri(), f"--algorithms={algorithm}",
                       "--concurrency=1", "--benchmark_min_time=20x", "--warmup=0")
    assert measured(outcome, status=1) == []


@pytest.mark.parametrize("algorithms, fault", [
    ("visit,aes-gcm", "after=3:times=1"), ("visit,aes-gcm", "after=20"),
    ("aes-gcm,visit", "times=1")])
def test_a_visit_and_its_algorithm_share_their_wrong_bytes(p11bench, fake_hsm, algorithms, fault):
    outcome = p11bench(fake_hsm(f"fault=C_Decrypt:corrupt:{fault}").uri(), *FEW, "--key_bits=256",
                       f"--algorithms={algorithms}", "--operations=all,decrypt")
    assert measured(outcome, status=1) == []
    assert set(values(outcome.results["failed"], "algorithm")) == {"visit", "aes-gcm"}


def test_a_mix_leaves_sessions_for_its_part_that_opens_them(p11bench, fake_hsm):
    rows = measured(p11bench(fake_hsm("max-sessions=6").uri(), "--mix=1:aes-gcm/encrypt,1:session",
                             "--concurrency=20", *BRIEF))
    assert values(rows, "errors") == [0] * 3 and rows[-1]["workers"] == 3


def test_only_whole_requests_are_compared_by_throughput(p11bench, fake_hsm):
    hsm = fake_hsm()
    outcome = p11bench(f"a={hsm.uri()}", f"b={hsm.uri()}", "--algorithms=session", *FEW)
    assert [each["name"].split("/")[2] for each in outcome.results["comparisons"]] == ["all"]
