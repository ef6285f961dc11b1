"""No secret reaches a results file, a command line or a core file."""

import hashlib
import json
import pathlib
import re

import pytest

from cases import BRIEF, ONE_TASK, measured, refusal

SMALL = (*ONE_TASK, *BRIEF, "--concurrency=1")


def plan_with_password(p11bench, hsm, password, variable="HSM_WORD"):
    (p11bench.folder / "plan.toml").write_text(
        f'[[source]]\nspec = "{hsm.uri(pin_value=None, pin_env=variable)}"\n'
        f'env = {{ {variable} = "{password}" }}\n')
    return "--plan=plan.toml"


def test_the_digest_does_not_depend_on_the_pin(p11bench, fake_hsm):
    hsm = fake_hsm("ignore-pin")
    digests = {p11bench(plan_with_password(p11bench, hsm, password), *SMALL)
               .results["context"]["plan_digest"] for password in ("1111", "2222")}
    assert len(digests) == 1


def test_resume_takes_the_digest_of_version_0_1_0_and_replaces_it(p11bench, fake_hsm):
    hsm = fake_hsm("ignore-pin")
    command = (plan_with_password(p11bench, hsm, "1111"), *SMALL, "--out=results.json")
    results = p11bench(*command).results
    (row,) = results["benchmarks"]
    old = hashlib.sha256(f"bench=?module-path={hsm.module}\nHSM_WORD=1111\n"
                         f"{row['name']} 1 0 0 10000000 1\n".encode()).hexdigest()
    (p11bench.folder / "results.json").write_text(json.dumps(
        results | {"context": results["context"] | {"plan_digest": old}}))
    resumed = p11bench(*command, "--resume")
    assert measured(resumed) and resumed.results == results


def test_no_process_shows_the_pin_or_may_dump_core(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(), *SMALL, "--duration=1h", launcher=["prlimit", "--core=1000:"])
    run.wait_until(run.results)
    for process in (run.process.pid, *run.children()):
        folder = pathlib.Path(f"/proc/{process}")
        assert hsm.pin not in (folder / "cmdline").read_text()
        assert re.search(r"Max core file size +0 +0 ", (folder / "limits").read_text())


def test_the_run_script_hides_the_pin(p11bench, tmp_path):
    # The library that the script starts with, under a script that only reports.
    library = pathlib.Path(__file__).parents[2] / "scripts" / "lib" / "common.sh"
    p11bench.binary = tmp_path / "script"
    p11bench.binary.write_text(f'#!/bin/bash\nsource "{library}"\nconceal_arguments "$@"\n'
                               'cat /proc/$$/cmdline >&2\nprintf "[%s]" "${arguments[@]}"\n')
    p11bench.binary.chmod(0o700)
    outcome = p11bench("a b", "", "pkcs11:?Pin_Value=s3cret\n", add_out=False)
    assert outcome.stdout == "[a b][][pkcs11:?Pin_Value=s3cret\n]"
    assert "script" in outcome.stderr and "s3cret" not in outcome.stderr


def everything_written(p11bench, *outcomes):
    return "".join([*(outcome.stdout + outcome.stderr for outcome in outcomes),
                    *(path.read_text(errors="replace") for path in p11bench.folder.rglob("*")
                      if path.is_file() and path.name != "plan.toml")])


def test_no_value_of_a_plans_env_is_stored(p11bench, fake_hsm, token):
    hsm = fake_hsm("fault=C_DestroyObject:CKR_DEVICE_ERROR")
    outcomes = []
    for key in ("k-648219", "k-648220"):
        (p11bench.folder / "plan.toml").write_text(
            f'[[source]]\nspec = "{hsm.uri()}"\nenv = {{ HSM_API_KEY = "{key}" }}\n')
        outcomes.append(p11bench("--plan=plan.toml", *SMALL, "--key_storage=token"))
    assert len({each.results["context"]["plan_digest"] for each in outcomes}) == 1
    outcomes.append(p11bench("report", "run-1.json", "--out=report"))
    assert "k-648219" not in everything_written(p11bench, *outcomes)
    hsm.configure("")
    command = outcomes[0].results["left_on_token"][0]["command"].split()
    assert p11bench(*command[1:]).status == 0 and token.objects() == []


def test_an_ignored_attribute_is_not_stored_or_shown(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(pin_value=None, pin_env="P", user_pin="w0rd"), *SMALL,
                         "--duration=1h", env={"P": hsm.pin})
    run.wait_until(run.results)
    assert "w0rd" not in pathlib.Path(f"/proc/{run.process.pid}/cmdline").read_text()
    run.process.terminate()
    assert "w0rd" not in everything_written(p11bench, run.wait())


@pytest.mark.parametrize("typed", [
    "softhsm?pin-env=w0rd", "pkcs11:token=a?pin-env=w0rd", "pkcs11:token=a?pin=w0rd",
    "pkcs11:token=a?pin:w0rd", "pkcs11:token=a;pin w0rd", "pkcs12:token=a;pin=w0rd", "pin=w0rd",
    "--pin=w0rd", "pkcs11:?module-path=x.so;user-pin=w0rd",
    "transit:https://127.0.0.1:1/transit?token-env=w0rd"])
def test_a_mistyped_option_is_not_echoed(p11bench, typed):
    assert "w0rd" not in refusal(p11bench(typed, *SMALL))


def test_a_plan_that_cannot_be_read_is_not_quoted(p11bench):
    (p11bench.folder / "plan.toml").write_text('[[source]]\nenv = { KEY = 0x12w0rd }\n')
    assert "'" not in refusal(p11bench("--plan=plan.toml"))
