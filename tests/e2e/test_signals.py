"""Signals, closed descriptors and limits each have a clear outcome."""

import contextlib
import os
import pathlib
import signal
import time

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal, values
from processes import has_ended, wait_until

SMALL = ("null", *ONE_TASK, *BRIEF, "--concurrency=1")


def redirected(redirection):
    return ["sh", "-c", f'exec "$0" "$@" {redirection}']


def has_settled(count):
    before = count()
    time.sleep(0.3)
    return count() == before


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_descriptors_cost_no_case(p11bench, closed):
    assert len(measured(p11bench("softhsm", *SMALL, launcher=redirected(closed)))) == 2


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_data_that_cannot_be_printed_is_an_error(p11bench, redirection):
    outcome = p11bench(*SMALL, "--json", launcher=redirected(redirection))
    assert measured(outcome, status=1) and "cannot write to standard output" in outcome.stderr
    assert p11bench("--list_suites", launcher=redirected(redirection)).status == 1


def test_a_key_of_absurd_depth_is_refused(p11bench):
    for levels in (9_000, 50_000):
        (p11bench.folder / "plan.toml").write_text(".".join("a" * levels) + " = 1\n")
        assert "plan.toml" in refusal(p11bench("--plan=plan.toml"))


def test_a_limit_on_address_space_is_counted_or_named(p11bench):
    command = ("openssl", *ONE_TASK, *BRIEF, "--payload=64MiB", "--concurrency=1")
    assert "MiB of memory is available" in refusal(
        p11bench(*command, launcher=["prlimit", f"--as={400 << 20}"]))
    # Room for the buffers, but not for the program as well.
    outcome = p11bench(*command, launcher=["prlimit", f"--as={520 << 20}"])
    assert outcome.status == 1 and "out of memory" in outcome.results["failed"][0]["reason"]


def test_a_signal_to_a_runner_alone_costs_one_case(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_Encrypt:1ms")
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--concurrency=1,2", "--duration=2s", "--warmup=0")
    run.wait_until(lambda: hsm.count("C_Encrypt") > 20)
    os.kill(run.children()[0], signal.SIGTERM)
    outcome = run.wait()
    assert len(measured(outcome, status=1)) == 1
    assert "signal" in outcome.results["failed"][0]["reason"]


def test_a_second_signal_ends_the_program(p11bench):
    # Nothing ever reads this pipe, so the first signal cannot end the run.
    os.mkfifo(p11bench.folder / "pipe")
    pipe = os.open(p11bench.folder / "pipe", os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.write(pipe, bytes(4096)):
            pass
    run = p11bench.start(*SMALL, launcher=redirected(">pipe"))
    run.wait_until(run.children)
    runners = run.children()
    wait_until(lambda: run.process.send_signal(signal.SIGINT) or run.process.poll() is not None)
    os.close(pipe)
    assert run.wait().status == 130
    wait_until(lambda: all(map(has_ended, runners)))


def test_suspending_the_run_stops_the_load_and_the_case_is_measured_again(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_Encrypt:1ms")
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--concurrency=1", "--warmup=0",
                         "--benchmark_min_time=2000x")
    run.wait_until(lambda: hsm.count("C_Encrypt") > 20)
    # What Ctrl-Z comes to. With no terminal, the kernel would ignore SIGTSTP itself.
    run.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: has_settled(lambda: hsm.count("C_Encrypt")))
    before = hsm.count("C_Encrypt")
    assert before < 2000
    run.process.send_signal(signal.SIGCONT)
    assert values(measured(run.wait()), "requests") == [2000]
    assert hsm.count("C_Encrypt") >= before + 2000


def test_an_idle_runner_says_nothing(p11bench):
    # Its pulses would fill its socket, and the wait to send one would pass for a hang.
    def writes(runner):
        return next(line for line in pathlib.Path(f"/proc/{runner}/io").read_text().splitlines()
                    if line.startswith("syscw"))

    run = p11bench.start("busy=null", "idle=null", *ONE_TASK, "--duration=1h", "--interleave=off")
    run.wait_until(run.results)
    busy, idle = run.children()
    before, pulses = writes(idle), set()
    run.wait_until(lambda: pulses.add(writes(busy)) or len(pulses) > 4)
    assert writes(idle) == before
