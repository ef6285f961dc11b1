"""What every service source does alike: connections, TLS, bad replies, secrets and reconnecting."""

import itertools
import json
import socket
import threading
import time

import pytest

from cases import BRIEF, LOADS, ONE_TASK, measured, refusal, values, warning_codes
from live import LIVE, LiveSteps
from servers.certificates import Authority
from servers.listener import Engines, free_port

ONE = (*ONE_TASK, *BRIEF, "--concurrency=1")
UNTIL_STOPPED = (*ONE_TASK, "--load=users", "--concurrency=3", "--duration=5m", "--warmup=0",
                 "--interval=50ms", LIVE)
ENCRYPT = {"xks": "encrypt", "kacls": "wrap", "kmip": "ENCRYPT", "relay": "encrypt"}


@pytest.fixture
def server(request):
    found = request.getfixturevalue(request.param)
    found.encrypt = ENCRYPT[request.param]
    return found


def on(*names):
    return pytest.mark.parametrize("server", names, indirect=True)


def from_call(server, first, change):
    """Changes the replies to encryptions, from the one with this number."""
    numbers = itertools.count(1)
    server.tamper = lambda name, reply: (
        change(reply) if name == server.encrypt and next(numbers) >= first else reply)


def reason(outcome):
    assert (outcome.status, outcome.results["benchmarks"]) == (1, []), outcome
    return outcome.results["failed"][0]["reason"]


@on(*ENCRYPT)
def test_every_load_runs_on_connections_that_were_made_once(p11bench, server):
    rows = measured(p11bench(server.spec(), "--algorithms=aes-gcm", "--key_bits=256", *BRIEF,
                             "--load=burst,users,rate", "--rate=100", "--concurrency=3"))
    assert set(values(rows, "load")) == set(LOADS) and len(rows) == 6
    assert set(values(rows, "reconnections", "round_trips", "computes_on_client")) == {
        (0, 1, False)}
    assert server.calls["connections"] == 3
    assert all(values(rows, "cpu_time")) and any(values(rows, "checked_outputs"))


@on("xks", "kmip")
def test_the_versions_are_recorded(p11bench, server):
    outcome = p11bench(server.spec(), *ONE)
    (source,) = outcome.results["context"]["sources"]
    assert (source["service"], source["tls_version"]) == (True, "TLSv1.3")
    assert source.get("http_version", source.get("kmip_version")) in ("HTTP/1.1", "2.0")
    assert "TLSv1.3" in outcome.stdout


def test_connections_that_a_service_closes_are_counted(p11bench, kacls):
    kacls.tamper = lambda name, reply: (*reply, {"Connection": "close"})
    (row,) = measured(p11bench(kacls.spec(), *ONE))
    assert row["reconnections"] == row["requests"]
    assert "reconnected" in warning_codes(row) and row["errors"] == 0


def test_max_rate_opens_only_the_connections_that_it_needs(p11bench, kacls):
    measured(p11bench(kacls.spec(), *ONE_TASK, "--rate=50", "--max_rate=50", "--duration=200ms"))
    assert kacls.calls["connections"] < 50


@on("kacls", "kmip")
def test_one_refused_connection_is_enough_to_stop_opening_more(p11bench, server):
    server.most_connections = 5
    outcome = p11bench(server.spec(), *ONE_TASK, *BRIEF, "--concurrency=300")
    assert "set the source's workers option" in reason(outcome)
    assert server.calls["connections"] < 150


@on("xks", "kmip")
def test_a_server_that_is_not_trusted_is_sent_nothing(p11bench, server, tmp_path):
    for options in ({"ca": None}, {"ca": Authority(tmp_path / "other").ca}, {"host": "localhost"}):
        assert "certificate is not trusted" in refusal(p11bench(server.spec(**options), *ONE), 1)
    assert set(server.calls) == {"connections"}


def test_a_refused_certificate_is_shown_once(p11bench, xks_proxy, kmip, tmp_path):
    xks = xks_proxy(wants_client=True)
    certificate, key = Authority(tmp_path / "other").client
    for server in (xks, kmip):
        outcome = p11bench(server.spec(cert=certificate, cert_key=key, processes=3), *ONE)
        assert "refused the credential" in refusal(outcome, 1)
        assert server.calls == {"connections": 1}
        outcome = p11bench(server.spec(cert=None, cert_key=None), *ONE)
        assert "give the options cert and cert-key" in refusal(outcome, 1)
    certificate, key = xks.authority.client
    (tmp_path / "both.pem").write_text(key.read_text() + certificate.read_text())
    measured(p11bench(xks.spec(cert=tmp_path / "both.pem"), *ONE))


def test_a_redirect_is_not_followed(p11bench, xks, kacls):
    xks.encrypt = "encrypt"
    from_call(xks, 1, lambda reply: (307, {}, {"Location": f"https://127.0.0.1:{kacls.port}/"}))
    assert "HTTP 307: a redirect is not followed" in reason(p11bench(xks.spec(), *ONE))
    assert not kacls.calls


def test_only_a_proxy_that_is_named_is_used(p11bench, kacls):
    heard = []

    def refuse(listener):
        with listener.accept()[0] as connection:
            heard.append(connection.recv(4096))
            connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=refuse, args=(listener,), daemon=True).start()
        measured(p11bench(kacls.spec(), *ONE, env={"https_proxy": proxy, "ALL_PROXY": proxy}))
        assert not heard
        outcome = p11bench(kacls.spec(proxy=proxy), *ONE, env={"no_proxy": "*"})
    assert f"through {proxy}" in refusal(outcome, 1)
    assert heard[0].startswith(f"CONNECT 127.0.0.1:{kacls.port} ".encode())


def dribble(start):
    yield start
    while True:
        time.sleep(0.5)
        yield b"\0"


HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"
RESPONSE = bytes.fromhex("42007B01")
BAD_REPLIES = {
    "kacls": [
        (lambda: itertools.chain([HEAD % 10**12], itertools.repeat(b" " * 9999)), "far longer"),
        (lambda: itertools.chain([b"HTTP/1.1 200 OK\r\n"], itertools.repeat(b"A: b\r\n" * 99)),
         "far longer"),
        (lambda: HEAD % 100 + b'{"wrapped_key"', "cut short"),
        (lambda: (200, b"[" * 20_000 + b"]" * 20_000), "nested too deeply"),
        (lambda: (200, b"<html>Welcome</html>"), "not JSON"),
        (lambda: b"220 mail.example ESMTP\r\n", "not HTTP"),
        (lambda: dribble(HEAD % 100), "had not ended")],
    "kmip": [
        (lambda: RESPONSE + b"\xff\xff\xff\xf8", "far longer"),
        (lambda: RESPONSE + b"\0\0\0\x40" + bytes(16), "cut short"),
        (lambda: b"".join(RESPONSE + (8 * left).to_bytes(4, "big") for left in range(4000, -1, -1)),
         "nested too deeply"),
        (lambda: b"HTTP/1.1 400 Bad Request\r\n\r\n", "not KMIP"),
        (lambda: dribble(RESPONSE + b"\0\0\0\x40"), "had not ended")]}


@pytest.mark.parametrize("server,replies", BAD_REPLIES.items(), indirect=["server"],
                         ids=BAD_REPLIES)
def test_a_broken_reply_fails_its_request_and_no_other(p11bench, server, replies):
    # They come after the requests that verify the case.
    script = iter([None] * 20 + [make for make, _ in replies])
    server.tamper = lambda name, reply: (
        make() if name == server.encrypt and (make := next(script, None)) else reply)
    (row,) = measured(p11bench(server.spec(), *ONE_TASK, "--warmup=0", "--concurrency=1",
                               "--benchmark_min_time=40x"), status=1)
    assert row["errors"] == len(replies)
    for _, words in replies:
        assert any(words in name for name in row["errors_by_code"]), words


def test_a_service_that_never_answers_fails_the_case(p11bench, kacls):
    ended = threading.Event()
    kacls.encrypt = "wrap"
    from_call(kacls, 2, lambda reply: ended.wait(60) and reply)
    assert "hung in wrap" in reason(p11bench(kacls.spec(), *ONE, "--timeout=1s"))
    ended.set()


def test_failures_are_counted_by_name_and_throttling_as_throttling(p11bench, xks):
    faults = itertools.cycle([None, None, (429, {"errorName": "ThrottlingException"}),
                              (503, {"errorName": "DependencyTimeoutException"})])
    xks.encrypt = "encrypt"
    from_call(xks, 8, lambda reply: next(faults) or reply)
    outcome = p11bench(xks.spec(), *ONE_TASK, "--concurrency=4", "--benchmark_min_time=30x",
                       "--warmup=0", "--slo=p90:10s")
    (row,) = measured(outcome, status=1)
    assert set(row["errors_by_code"]) == {"encrypt: throttled (HTTP 429: ThrottlingException)",
                                          "encrypt: HTTP 503: DependencyTimeoutException"}
    assert "throttled" in warning_codes(row)
    assert "throttled" in outcome.results["capacity"][0]["note"]


def test_a_spent_quota_is_no_reason_to_reconnect(p11bench, kacls):
    run = p11bench.start(kacls.spec(), *UNTIL_STOPPED, "--reconnect")
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True)
    kacls.tamper = lambda name, reply: (429, {"message": "slow down"})
    steps.wait(run, served=False, count=20)
    kacls.tamper = lambda name, reply: reply
    steps.wait(run, served=True)
    assert kacls.calls["connections"] == 3


def test_words_that_keep_changing_do_not_fill_the_results(p11bench, kacls):
    numbers = itertools.count()
    kacls.encrypt = "wrap"
    from_call(kacls, 20, lambda reply: (500, {"message": f"\x1b[2Jtrace {number}"})
              if (number := next(numbers)) % 2 else reply)
    outcome = p11bench(kacls.spec(), *ONE_TASK, "--concurrency=4", "--benchmark_min_time=30x")
    (row,) = measured(outcome, status=1)
    assert row["errors"] > 30 and len(row["errors_by_code"]) <= 13
    assert "\x1b" not in outcome.stdout


@pytest.mark.parametrize("flags", [(), ("--reconnect",)])
def test_a_credential_that_expires_under_load_is_not_sent_again(p11bench, xks, flags):
    run = p11bench.start(xks.spec(), *UNTIL_STOPPED, "--payload=32,64", *flags)
    LiveSteps(p11bench).wait(run, served=True)
    xks.secret = "another"
    outcome = run.wait()
    assert "refused the credential" in reason(outcome) and len(outcome.results["failed"]) == 2
    assert 1 <= xks.calls[401] <= 3
    assert outcome.results["partial"][0]["requests"] > 0


def test_a_credential_that_one_source_had_refused_is_not_sent_by_another(p11bench, xks):
    run = p11bench.start(xks.spec(name="a"), xks.spec(name="b"), *UNTIL_STOPPED)
    LiveSteps(p11bench).wait(run, served=True)
    xks.secret = "another"
    assert "is not sent again" in run.wait().results["failed"][1]["reason"]
    assert 1 <= xks.calls[401] <= 3


@on("kacls", "kmip", "relay")
def test_reconnect_measures_an_outage_and_keeps_the_keys(p11bench, server):
    run = p11bench.start(server.spec(), *UNTIL_STOPPED, "--reconnect", "--keys=3"
                         if server.encrypt != "wrap" else "--keys=1")
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True, count=3)
    made = server.calls["REGISTER"] + server.calls["POST keys"]
    server.stop()
    steps.wait(run, served=False, count=8)
    server.start()
    steps.wait(run, served=True, count=3)
    assert server.calls["REGISTER"] + server.calls["POST keys"] == made
    run.process.terminate()
    outcome = run.wait()
    (partial,) = outcome.results["partial"]
    assert partial["reconnects"] == 1 and "cannot connect" in json.dumps(partial["outages"])
    assert "left_on_token" not in outcome.results


def test_a_load_goes_on_before_every_connection_is_made_again(p11bench, kacls):
    run = p11bench.start(kacls.spec(), *ONE_TASK, "--rate=20", "--concurrency=100", "--warmup=0",
                         "--duration=5m", "--interval=100ms", "--reconnect", LIVE)
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True)
    kacls.stop()
    steps.wait(run, served=False, count=4)
    kacls.calls.clear()
    open_at_each_wrap = []
    kacls.tamper = lambda name, reply: (
        name == "wrap" and open_at_each_wrap.append(kacls.calls["connections"]) or reply)
    kacls.start()
    steps.wait(run, served=True, count=5)
    assert any(1 < count < 100 for count in open_at_each_wrap)


def test_no_secret_reaches_a_file_or_a_message(p11bench, kacls, tmp_path):
    good = kacls.environment["AUTHENTICATION"]
    (tmp_path / "token").write_bytes(f"\ufeff{good} \r\n".encode())
    source = kacls.spec(authentication_env=None, authentication_source=tmp_path / "token")
    outcome = p11bench(source, *ONE, env={"SSLKEYLOGFILE": str(tmp_path / "keys.log")})
    measured(outcome)
    assert not (tmp_path / "keys.log").exists()
    bad = kacls.token(lifetime=-1)
    refused = p11bench(kacls.spec(processes=3), *ONE, env={"AUTHENTICATION": bad})
    assert "expired token REDACTED" in refusal(refused, 1) and kacls.calls[401] == 1
    misplaced = p11bench(kacls.spec(authentication_env=good), *ONE)
    assert "the name of a variable" in refusal(misplaced)
    for slip in ({"authentication_env": "5c0f-4e1b"},
                 {"authentication_env": None, "authentication_source": "5c0f-4e1b"}):
        assert "0f-4e" not in refusal(p11bench(kacls.spec(**slip), *ONE))
    text = repr([outcome, outcome.results, refused, misplaced])
    for secret in (bad, *kacls.environment.values()):
        assert not any(secret[at:at + 12] in text for at in range(len(secret) - 11))


def test_each_kind_of_source_has_its_own_variable(p11bench, token, xks):
    outcome = p11bench(token.uri(pin_value=None), xks.spec(secret_env=None), *ONE,
                       env={"P11BENCH_PIN": token.pin, "P11BENCH_XKS_SECRET": xks.secret})
    assert values(measured(outcome), "source") == ["bench", "xks"]


@pytest.mark.parametrize("source,words", [
    ("transit:http://127.0.0.1:1/transit", "plain HTTP"),
    ("transit:https://127.0.0.1:1", "lacks the engine's mount"),
    ("transit:https://me:hunter2@127.0.0.1:1/t", "no place in the address"),
    ("transit:https://127.0.0.1:1/t?key=../../sys", "key cannot be"),
    ("transit:https://127.0.0.1:1/t/../sys", "write this source as"),
    ("kacls:https://127.0.0.1:1/b?proxy=http://me:hunter2@127.0.0.1:1", "no user or password"),
    ("xks:https://127.0.0.1:1?access-key-id=A", "needs the option key"),
    ("xks:https://127.0.0.1:1?key=k&secret=hunter2", "unknown option 'secret'"),
    ("kmip:127.0.0.1:70000", "write this source as kmip:HOST[:PORT]"),
    ("kmip:127.0.0.1:1?version=1.2", "give 1.4 or 2.0"),
    ("kmip:127.0.0.1:1?ca=missing.pem", "No such file"),
    ("kmip:127.0.0.1:1?cert-key=k.pem", "needs the option cert")])
def test_a_slip_in_a_source_is_named(p11bench, source, words):
    message = refusal(p11bench(source.replace(":1", f":{free_port()}"), *ONE))
    assert words in message and "hunter2" not in message


def test_the_report_says_what_a_service_adds_and_which_gives_out(p11bench, fake_hsm, kacls):
    kacls.engines = Engines(1, 0.05)
    hsm = fake_hsm("engines=8;delay=2ms")
    outcome = p11bench("openssl", hsm.uri(name="hsm"), kacls.spec(), *ONE_TASK, "--payload=32",
                       "--concurrency=1,8", "--duration=50ms", "--allow_busy_client")
    measured(outcome)
    (found,) = outcome.results["bottlenecks"]
    assert values([found], "source", "hsm", "concurrency", "gives_out_first") == [
        ("kacls", "hsm", 1, "service")]
    alone = {row["source"]: row["latency_mean_us"] for row in outcome.results["benchmarks"]
             if row["concurrency"] == 1}
    assert found["added_latency_us"] == pytest.approx(alone["kacls"] - alone["hsm"])
    assert "The service gives out first." in outcome.stdout
