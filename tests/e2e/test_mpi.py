"""Several ranks on this machine."""

import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from cases import BRIEF, ONE_TASK, measured, values
from live import sums
from processes import wait_until

MPIRUN = shutil.which("mpirun")
pytestmark = pytest.mark.skipif(MPIRUN is None, reason="mpirun is not installed")

USERS = (*ONE_TASK, "--load=users", "--added_rtt=2ms", "--duration=100ms")
# Long enough that a test always acts before the run ends.
ENDLESS = ("null", *USERS, "--concurrency=2,4,6", "--repetitions=1000")


def mpirun(ranks, *options):
    # Shared memory and loopback only, whatever else the machine has.
    return (MPIRUN, "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1",
            "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo",
            "--mca", "odls_base_sigkill_timeout", "0", "-n", str(ranks), *options)


@pytest.fixture(autouse=True)
def needs_plugin(p11bench):
    folder = p11bench.binary.parent
    if not any((place / "p11bench-mpi.so").exists()
               for place in (folder, folder / "../lib/p11bench")):
        pytest.skip("this build has no MPI support")


def rank_process(run, rank):
    (process,) = [child for child in run.children() if f"\0OMPI_COMM_WORLD_RANK={rank}\0"
                  in "\0" + pathlib.Path(f"/proc/{child}/environ").read_text()]
    return process


def start_measuring(p11bench, *arguments):
    run = p11bench.start(*arguments, launcher=mpirun(2))
    run.wait_until(lambda: (run.results() or {}).get("benchmarks"))
    return run


def has_ended(process):
    try:
        return pathlib.Path(f"/proc/{process}/stat").read_text().rpartition(")")[2][1] == "Z"
    except OSError:
        return True


def test_loads_are_totals_and_results_are_merged(p11bench):
    outcome = p11bench("null", *USERS, "--load=burst,users,rate", "--concurrency=2,7",
                       "--rate=600", "--warmup=0", launcher=mpirun(3))
    rows = measured(outcome)
    assert values(rows, "concurrency", "workers", "ranks") == [(2, 2, 2), (7, 7, 3)] * 3
    for row in rows:
        assert len(row["rank_items_per_second"]) == row["ranks"]
        if row["load"] != "burst":
            assert sum(row["rank_items_per_second"]) == pytest.approx(row["items_per_second"])
        if row["load"] == "rate":
            assert row["requests"] + row["unfinished"] == pytest.approx(
                600 * row["window_us"] / 1e6, abs=3)
    assert "\033[32m" not in outcome.stdout
    context = outcome.results["context"]
    assert context["ranks"] == len(context["hosts"]) == 3
    assert outcome.stdout.count("Estimated length") == len(list(p11bench.folder.iterdir())) == 1


def test_a_wrong_pin_costs_one_try(p11bench, fake_hsm):
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(pin_value="not-the-pin"), *USERS, launcher=mpirun(3))
    assert outcome.status == 1 and outcome.stderr.count("CKR_PIN_INCORRECT") == 1
    assert hsm.count("C_Login") == 1


def test_a_crash_on_one_rank_costs_one_case(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:crash:once")
    outcome = p11bench(hsm.uri(), *ONE_TASK, *BRIEF, "--concurrency=2,4", launcher=mpirun(2))
    assert values(measured(outcome, status=1), "concurrency", "ranks") == [(4, 2)]
    (failure,) = outcome.results["failed"]
    assert failure["concurrency"] == 2 and "SIGSEGV" in failure["reason"]


def test_search_and_repetitions(p11bench):
    outcome = p11bench("null", *USERS, "--search", "--slo=p1:10s", "--concurrency=8",
                       "--repetitions=2", launcher=mpirun(2))
    assert values(measured(outcome), "search", "concurrency", "ranks") == [
        ("step", 1, 1), ("step", 8, 2), ("confirm", 8, 2), ("confirm", 8, 2)]
    assert values(outcome.results["capacity"], "max_concurrency") == [8]


def test_resume_measures_only_what_failed(p11bench, fake_hsm):
    arguments = (fake_hsm("fault=C_Encrypt:crash:once").uri(), *ONE_TASK, *BRIEF,
                 "--concurrency=2,4", "--out=results.json", "--resume")
    (kept,) = measured(p11bench(*arguments, launcher=mpirun(2)), status=1)
    alone = p11bench(*arguments)
    assert alone.status == 2 and "ranks was 2" in alone.stderr
    first, second = measured(p11bench(*arguments, launcher=mpirun(2)))
    assert first == kept and values([second], "concurrency", "ranks") == [(2, 2)]


def test_a_killed_rank_leaves_the_finished_cases(p11bench):
    run = start_measuring(p11bench, *ENDLESS)
    finished, ranks = run.results()["benchmarks"], run.children()
    os.kill(rank_process(run, 1), signal.SIGKILL)
    outcome = run.wait()
    assert outcome.status != 0 and outcome.results["context"]["complete"] is False
    assert outcome.results["benchmarks"][:len(finished)] == finished
    wait_until(lambda: all(map(has_ended, ranks)))


def test_a_signal_to_one_rank_stops_them_all(p11bench):
    run = start_measuring(p11bench, *ENDLESS)
    os.kill(rank_process(run, 1), signal.SIGTERM)
    outcome = run.wait()
    assert outcome.status == 143 and outcome.results["failed"] == []
    assert "--resume" in outcome.stdout


def test_a_mistake_is_told_once(p11bench):
    outcome = p11bench("--concurency=1", launcher=mpirun(3))
    assert outcome.status == 2 and outcome.stderr.count("p11bench: unknown flag") == 1


def test_a_build_without_mpi_refuses(p11bench, tmp_path):
    (tmp_path / "bin").mkdir()
    p11bench.binary = shutil.copy(p11bench.binary, tmp_path / "bin")
    outcome = p11bench("null", *USERS, launcher=mpirun(2))
    assert (outcome.status, outcome.results) == (2, None)
    assert "no MPI support" in outcome.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="binding needs two cores to show")
def test_the_default_binding_is_undone_and_a_chosen_one_is_warned_of(p11bench):
    arguments = ("openssl", *ONE_TASK, *BRIEF, "--concurrency=1")
    unbound = p11bench(*arguments).results["context"]["usable_cores"]
    # With one or two ranks, Open MPI binds each to a core.
    outcome = p11bench(*arguments, launcher=mpirun(1))
    assert outcome.results["context"]["usable_cores"] >= unbound
    assert "--bind-to none" in p11bench(*arguments, launcher=mpirun(1, "--bind-to", "core")).stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="binding needs two cores to show")
@pytest.mark.parametrize("options", ["--cpu-set 0", "--rankfile ranks", "--map-by slot:PE=1",
                                     "--bind-to none taskset -c {cpu}", "taskset -c {cpu}"])
def test_a_binding_that_was_asked_for_is_kept(p11bench, options):
    (p11bench.folder / "ranks").write_text("rank 0=localhost slot=0\n")
    options = options.format(cpu=min(os.sched_getaffinity(0))).split()
    launcher = mpirun(1, *options)
    bound = subprocess.run([*launcher, "nproc"], cwd=p11bench.folder, capture_output=True,
                           check=True, env={"PATH": "/usr/bin:/bin"})
    outcome = p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1", launcher=launcher)
    assert outcome.results["context"]["usable_cores"] == int(bound.stdout)


def test_each_rank_can_have_several_processes(p11bench):
    outcome = p11bench("null?processes=2", *USERS, "--concurrency=2,5", launcher=mpirun(2))
    assert values(measured(outcome), "workers", "ranks", "processes") == [(2, 2, 2), (5, 2, 2)]


def test_ranks_with_different_sources_are_refused(p11bench):
    outcome = p11bench("null", "openssl",
                       launcher=mpirun(1, p11bench.binary, "null", ":", "-n", "1"))
    assert outcome.status == 2 and "different sources" in outcome.stderr


def test_stop_if_on_one_rank_stops_them_all(p11bench, fake_hsm, token):
    hsm = fake_hsm("fault=C_Encrypt:hang:after=50:once")
    outcome = p11bench(hsm.uri(name="hsm"), *ONE_TASK, "--load=users", "--concurrency=2",
                       "--max_rate=100", "--duration=1h", "--timeout=1h", "--key_storage=token",
                       "--stop_if=p99:200ms", launcher=mpirun(2))
    assert outcome.status == 1 and values(outcome.results["failed"], "name") == ["hsm/stop_if"]
    assert not token.objects()


def test_each_rank_tells_its_steps_and_reconnects(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:crash:after=40:once")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--rate=200", "--warmup=0", "--duration=1500ms",
                       "--reconnect", launcher=mpirun(2))
    row, = outcome.results["benchmarks"]
    assert row["ranks"] == 2 and sums(row) == (row["requests"], row["window_errors"])
    assert [each["runners"] for each in row["outages"] if "cause" in each] == [1]
