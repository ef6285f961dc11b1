"""What the console says after the table."""

import re
import shlex

from cases import BRIEF, ONE_TASK, measured, warning_codes


def test_a_property_of_the_set_up_is_one_note_and_marks_no_row(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--concurrency=1,2,3", "--benchmark_min_time=2x")
    assert all("few-samples" in warning_codes(row) for row in measured(outcome))
    rest, _, notes = outcome.stdout.partition("\nNotes on the set-up:\n")
    assert "few-samples" not in rest and "harness-floor" not in rest
    assert notes.count("few-samples") == 1 and "  few-samples (3 rows of null" in notes


def test_capacities_agree_with_their_sizing_which_states_its_assumption_once(p11bench):
    outcome = p11bench("a=null", "b=null", *ONE_TASK, "--added_rtt=2ms", "--load=users",
                       "--concurrency=1", "--duration=200ms", "--slo=p50:5s",
                       "--required_rate=2000", "--allow_busy_client")
    capacities = re.findall(r"^    ([\d.]+)/s, with up to 1 user", outcome.stdout, re.MULTILINE)
    sized = re.findall(r"One unit carries (?:at least )?([\d.]+)/s", outcome.stdout)
    assert len(sized) == 2 and list(map(float, capacities)) == list(map(float, sized))
    assert outcome.stdout.count("This assumes that units add up.") == 1


def test_the_last_line_is_the_command_that_draws_the_report(p11bench):
    outcome = p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1", "--out=-my run.json")
    command = outcome.stdout.splitlines()[-1].removeprefix("To draw the report: p11bench ")
    assert p11bench(*shlex.split(command)).status == 0
    assert (p11bench.folder / "-my run-report" / "index.html").exists()
