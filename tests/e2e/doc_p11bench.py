"""Stands for p11bench in the manual's commands, which would take most of an hour as they are.

A run is first checked exactly as typed, with --dry_run. It then runs for real with short windows,
and with fixed loads in place of a search. Any other command is passed on unchanged.
"""

import os
import subprocess
import sys

VERDICT = 3  # Whether a limit is met or a gate passes depends on the machine's noise.
NOT_RUNS = ("probe", "clean", "summary", "report", "compare", "--help", "--list_suites",
            "--list_algorithms", "--print_suite", "--benchmark_list_tests", "--dry_run")


def shortened(arguments):
    flags = dict(each.partition("=")[::2] for each in arguments if each.startswith("--"))
    suite = flags.get("--suite", "matrix")
    is_rate = "--rate" in flags or flags.get("--load") == "rate" or suite in (
        "failover", "key-service")
    is_sustained = is_rate or flags.get("--load") == "users" or suite in ("xks", "drive")
    if arguments[0] == "profile":
        return [*arguments, "--duration=200ms", "--allow_busy_client"]
    flags["--duration"] = "2s" if suite == "failover" else "300ms" if is_sustained else "20ms"
    flags["--allow_busy_client"] = ""
    if is_sustained:
        flags |= {"--warmup": "200ms", "--ramp": "0s"}
    if flags.pop("--search", None) is not None or suite in ("xks", "drive", "key-service"):
        flags |= {"--rate": "100,200", "--duration": "1s"} if is_rate else {"--concurrency": "1,8"}
    if suite == "matrix" and not flags.keys() & {"--algorithms", "--mix"}:
        flags |= {"--concurrency": "1,10", "--key_bits": "256,2048"}
    for flag, value in (("--repetitions", "2"), ("--max_duration", "300ms"), ("--keys", "1,20"),
                        ("--stop_if", "errors:1%,p99:60s")):
        if flag in flags:
            flags[flag] = value
    return [*(each for each in arguments if not each.startswith("--")),
            *(f"{flag}={value}" if value else flag for flag, value in flags.items())]


def main(arguments):
    program = os.environ["P11BENCH"]
    if not any(each.partition("=")[0] in NOT_RUNS for each in arguments):
        # A rank can join MPI only once, and a file to resume has the short windows.
        if "OMPI_COMM_WORLD_RANK" not in os.environ and "--resume" not in arguments:
            subprocess.run([program, *arguments, "--dry_run"], check=True,
                           stdout=subprocess.DEVNULL)
        arguments = shortened(arguments)
    done = subprocess.run([program, *arguments], stdout=subprocess.PIPE)
    sys.stdout.buffer.write(done.stdout)
    return 0 if done.returncode == VERDICT or b"\nUNDECIDED at" in done.stdout else done.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
