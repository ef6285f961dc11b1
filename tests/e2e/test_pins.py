"""A PIN is sent no more than it must be, and shown nowhere."""

import os
import pathlib
import pty
import signal
import subprocess

import pytest

from processes import PATIENCE_SECONDS, kill_group
from quick_runs import cases, measured, reasons

WRONG = "wrong-pin-9046"


@pytest.mark.parametrize("command", ["run", "probe", "clean"])
def test_wrong_pin_is_sent_once_though_two_sources_have_it(p11bench, fake_hsm, command):
    hsm = fake_hsm("personality=luna")
    outcome = p11bench(command, *(hsm.uri(name=name, pin_value=WRONG) for name in "ab"))
    assert outcome.status == 1
    assert "CKR_PIN_INCORRECT" in outcome.stderr
    assert WRONG not in outcome.stdout + outcome.stderr
    assert hsm.count("C_Login") == 1


@pytest.mark.parametrize("action, named", [
    ("CKR_DEVICE_ERROR", "CKR_DEVICE_ERROR"), ("crash", "SIGSEGV in C_Login"),
    ("0x80000007", "CKR_USER_LOCKED_OUT")])
def test_login_that_breaks_is_not_repeated(p11bench, fake_hsm, action, named):
    hsm = fake_hsm(f"personality=luna;fault=C_Login:{action}")
    outcome = p11bench(hsm.uri(), *cases(), "--key_storage=token")
    assert outcome.status == 1
    assert named in outcome.stderr
    assert hsm.count("C_Login") == 1


def test_pin_rejected_at_a_restart_is_not_sent_again(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:hang")
    run = p11bench.start(hsm.uri(name="a"), hsm.uri(name="b"), *cases(concurrency="1,2,3"),
                         "--key_storage=token", "--timeout=200s")
    # As if someone changed the PIN while both sources were logged in.
    for hung in (1, 2):
        run.wait_until(lambda: hsm.count("faults_fired") >= hung)
        hsm.configure("fault=C_Login:CKR_PIN_INCORRECT")
        os.kill(run.children()[0], signal.SIGKILL)
    outcome = run.wait()
    assert outcome.status == 1
    assert hsm.count("C_Login") == 3
    assert "p11bench clean" in outcome.results["failed"][-1]["reason"]


@pytest.mark.parametrize("flag, complaint", [("final-try", "final PIN try"), ("locked", "locked")])
def test_no_login_at_the_last_try_or_after(p11bench, fake_hsm, flag, complaint):
    hsm = fake_hsm(f"pin-flags={flag}")
    outcome = p11bench(hsm.uri(), *cases())
    assert outcome.status == 1
    assert complaint in outcome.stderr
    assert hsm.count("C_Login") == 0


def test_repeating_a_wrong_command_never_locks_the_token(p11bench, fake_hsm):
    hsm = fake_hsm("lockout=3")
    assert [p11bench(hsm.uri(pin_value=WRONG), *cases()).status for _ in range(4)] == [1] * 4
    assert hsm.count("logins_bad") == 2


def test_pin_may_hold_anything_and_come_from_anywhere(p11bench, make_token, fake_hsm, tmp_path):
    pin = " user: pass&word;%? "
    hsm = fake_hsm(token=make_token("odd", pin))
    (tmp_path / "unix").write_text(pin + "\n")
    (tmp_path / "dos").write_bytes(pin.encode() + b"\r\n")
    outcome = p11bench(
        hsm.uri(), hsm.uri(pin_value=None, pin_source=tmp_path / "unix"),
        hsm.uri(pin_value=None, pin_source=f"file:{tmp_path / 'dos'}"),
        hsm.uri(pin_value=None, pin_env="MINE"), hsm.uri(pin_value=None),
        *cases(operations="encrypt"), env={"MINE": pin, "P11BENCH_PIN": pin})
    assert outcome.status == 0, outcome
    assert (hsm.count("logins_good"), hsm.count("logins_bad")) == (5, 0)


def test_literal_spaces_in_a_uri_stay_in_the_pin(p11bench, make_token):
    token = make_token("odd", "two words:here")
    assert measured(p11bench(f"{token.uri(pin_value=None)}&pin-value={token.pin}", *cases()))


@pytest.mark.parametrize("content", ["", "\n", "pin\nmore\n", None])
def test_doubtful_pin_file_costs_no_try(p11bench, fake_hsm, tmp_path, content):
    hsm = fake_hsm()
    if content is not None:
        (tmp_path / "pin").write_text(content)
    outcome = p11bench(hsm.uri(pin_value=None, pin_source=tmp_path / "pin"), *cases())
    assert outcome.status == 2
    assert "pin-source" in outcome.stderr
    assert hsm.count("C_Initialize") == 0


def test_shared_variable_is_not_tried_on_two_tokens(p11bench, fake_hsm, make_token):
    hsms = [fake_hsm(token=make_token(label)) for label in ("first", "second")]
    outcome = p11bench(*(hsm.uri(pin_value=None) for hsm in hsms), *cases(),
                       env={"P11BENCH_PIN": hsms[0].pin})
    assert outcome.status == 1
    assert "needs a PIN" in outcome.stderr
    assert [hsm.count("C_Login") for hsm in hsms] == [0, 0]


def test_pin_pad_serves_only_without_a_pin(p11bench, fake_hsm):
    hsm = fake_hsm("pin-flags=protected-path")
    assert measured(p11bench(hsm.uri(pin_value=None), *cases()))
    assert "CKR_PIN_INCORRECT" in p11bench(hsm.uri(pin_value=WRONG), *cases()).stderr


def test_prompt_does_not_echo(p11bench, token):
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(
        [p11bench.binary, "clean", token.uri(pin_value=None)], env=token.environment,
        stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True)
    os.close(terminal)
    try:
        shown = b""
        while not shown.endswith(b"PIN for token 'bench': "):
            shown += os.read(keyboard, 1)
        os.write(keyboard, f"{token.pin}\n".encode())
        while b"removed" not in shown:
            shown += os.read(keyboard, 1)
        assert process.wait(PATIENCE_SECONDS) == 0
        assert token.pin.encode() not in shown
    finally:
        kill_group(process)
        os.close(keyboard)


def test_pin_is_in_no_output_and_no_child(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:hang:once")
    run = p11bench.start(hsm.uri(), hsm.uri(pin_value=None, pin_env="MINE"), *cases(),
                         "--timeout=200s", env={"MINE": hsm.pin, "P11BENCH_PIN": hsm.pin})
    run.wait_until(lambda: hsm.count("faults_fired"))
    first, second = run.children()
    visible = [f"{run.process.pid}/cmdline",
               *(f"{child}/{file}" for child in (first, second) for file in ("cmdline", "environ"))]
    for path in visible:
        assert hsm.pin.encode() not in pathlib.Path("/proc", path).read_bytes(), path
    os.kill(first, signal.SIGKILL)
    outcome = run.wait()
    assert "SIGKILL" in reasons(outcome, "failed")["aes-gcm/decrypt"]
    assert hsm.pin not in outcome.stdout + outcome.stderr + run.results_path.read_text()


@pytest.mark.parametrize("ending", ["\r", "\n", "\r\n"])
def test_line_ending_is_no_part_of_a_pin(p11bench, fake_hsm, ending):
    hsm = fake_hsm()
    for option in ({}, {"pin_env": "P11BENCH_PIN"}, {"pin_value": hsm.pin + ending}):
        assert measured(p11bench(hsm.uri(**{"pin_value": None, **option}), *cases(),
                                 env={"P11BENCH_PIN": hsm.pin + ending}))
    assert hsm.count("logins_bad") == 0


@pytest.mark.parametrize("command, size, ranks", [
    ("run", "SLURM_NTASKS", ("SLURM_PROCID", "PMIX_RANK")),
    ("probe", "SLURM_STEP_NUM_TASKS", ("SLURM_PROCID",)),
    ("clean", "FLUX_JOB_SIZE", ("FLUX_TASK_RANK",))])
def test_copies_under_a_launcher_cost_one_try_at_most(p11bench, fake_hsm, command, size, ranks):
    hsm = fake_hsm("personality=luna")
    copies = [p11bench.start(command, hsm.uri(pin_value=WRONG),
                             env={size: "4", **dict.fromkeys(ranks, str(rank))})
              for rank in range(4)]
    outcomes = [copy.wait() for copy in copies]
    assert [outcome.status for outcome in outcomes] == [1, 2, 2, 2]
    assert any(rank in outcomes[1].stderr for rank in ranks)
    assert hsm.count("C_Login") == 1


def test_first_copy_runs_and_so_does_one_that_sends_no_pin(p11bench, token):
    slurm = {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4"}
    assert measured(p11bench(token.uri(), *cases(), env={**slurm, "SLURM_PROCID": "0"}))
    assert measured(p11bench("openssl", *cases(), env={**slurm, "SLURM_PROCID": "1"}))
