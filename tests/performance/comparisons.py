"""How far ratios and their intervals can be trusted. See docs/performance.md."""

import itertools
import re
import shutil
import subprocess
import sys
import time
from statistics import median, quantiles

from rig import AES_GCM, Json, Rig, Table, rig_from_arguments

RUNS = 10
PAIRS = 21
DEFAULT_RUNS = 5
# The matrix without its slow keys and bursts, so that it can be run many times.
SMALL_MATRIX = ("--key_bits=256,2048", "--concurrency=1,10,100")
RSA_DECRYPT = ("--algorithms=rsa-oaep", "--operations=decrypt", "--key_bits=2048")


def holds(entry: Json, truth: float, key: str = "ratio") -> bool:
    return bool(entry.get(f"{key}_low", truth + 1) <= truth <= entry.get(f"{key}_high", 0))


def passes(rig: Rig, base: str, new: str) -> bool:
    done = subprocess.run([rig.p11bench, "compare", base, new], env=rig.environment, text=True,
                          capture_output=True, check=False)
    if not done.stdout:
        sys.exit(f"compare {base} {new} failed:\n{done.stderr}")
    for line in done.stdout.splitlines():
        if line.lower().endswith("regression"):
            print(line, file=sys.stderr)
    return done.returncode == 0


def against_itself(rig: Rig, table: Table, cases: str, runs: int, *flags: str) -> None:
    for source in ("openssl", "softhsm"):
        ratios: list[Json] = []
        passed = 0
        for _ in range(runs):
            ratios += rig.run(f"a={source}", f"b={source}", *flags)["comparisons"]
            passed += passes(rig, f"{rig.out}:a", f"{rig.out}:b")
        measure = f"`{source}` against itself, {cases}"
        bounded = [each for each in ratios if "ratio_low" in each]
        held = sum(holds(each, 1) for each in bounded)
        table.add(f"{measure}: intervals that hold 1",
                  f"{held / len(bounded):.1%} of {len(bounded)}; "
                  f"{len(ratios) - len(bounded)} ratios have none",
                  "90% or more", held >= 0.9 * len(bounded))
        errors = [abs(each["ratio"] - 1) for each in ratios
                  if "ratio" in each and each["concurrency"] <= 10 and each["key_bits"] <= 2048]
        middle, high = median(errors), quantiles(errors, n=10)[-1]
        table.add(f"{measure}: error in bursts of 1 and 10 with AES and RSA-2048",
                  f"median {middle:.1%}, 90th percentile {high:.1%}", "2%, 6%",
                  middle <= 0.02 and high <= 0.06)
        table.add(f"{measure}: `compare` passes", f"{passed} of {runs}", "9 of 10",
                  passed >= 0.9 * runs)


def small_matrix(rig: Rig, table: Table) -> None:
    against_itself(rig, table, "small matrix", RUNS, *SMALL_MATRIX)


def whole_matrix(rig: Rig, table: Table) -> None:
    against_itself(rig, table, "whole matrix", 2)


def precision(rig: Rig, table: Table) -> None:
    devices = [rig.fake_device(name, f"delay=C_Encrypt:{micros}us")
               for name, micros in (("a", 1000), ("b", 1030))]
    for load in ("burst", "users"):
        start = time.monotonic()
        ratios = [rig.run(*devices, *AES_GCM, f"--load={load}", "--concurrency=1",
                          "--precision=1%")["comparisons"][0] for _ in range(RUNS)]
        right = sum(each["verdict"] == "slower" and holds(each, 1000 / 1030) for each in ratios)
        table.add(f"`--precision=1%`, fake devices of 1.00 and 1.03 ms, `{load}`: found slower, "
                  "with the truth inside the interval",
                  f"{right} of {RUNS}, in {(time.monotonic() - start) / RUNS:.1f} s each",
                  "9 of 10", right >= 0.9 * RUNS)


def own_figures(rig: Rig, table: Table) -> None:
    def rates(mode: str, task: tuple[str, ...]) -> list[tuple[str, float]]:
        rows = rig.run("openssl", "softhsm", *task, "--concurrency=1,10,100",
                       f"--interleave={mode}")["benchmarks"]
        return [(row["source"], row["items_per_second"]) for row in rows]

    ratios: dict[str, list[float]] = {}
    for index in range(PAIRS):
        for task in (AES_GCM, RSA_DECRYPT):
            runs = {mode: rates(mode, task)
                    for mode in (("auto", "off") if index % 2 else ("off", "auto"))}
            for (source, in_turns), (_, unbroken) in zip(runs["auto"], runs["off"]):
                ratios.setdefault(source, []).append(in_turns / unbroken)
    for source, own in ratios.items():
        table.add(f"`{source}`: throughput in turns as a multiple of that in one window",
                  f"{median(own):.3f}, the median of {len(own)}", "1 within 3%",
                  abs(median(own) - 1) <= 0.03)


def agree(first: Json, second: Json, key: str) -> bool:
    if key not in first or key not in second:
        return False
    return (holds(first, second[key], key) and holds(second, first[key], key)
            or max(first[key], second[key]) <= 1.1 * min(first[key], second[key]))


def timed_default_run(rig: Rig, table: Table) -> dict[tuple[str, str, int], Json]:
    """Returns the summary's ratios."""
    start = time.monotonic()
    console = rig.output(*rig.command())
    seconds = time.monotonic() - start
    table.add("The default run", f"{seconds:.0f} s", "150 s", seconds <= 150)
    said = re.search(r"Estimated length: (?:(\d+) min )?(\d+) s", console)
    if said is None:
        sys.exit(f"there is no estimate in:\n{console}")
    estimate = 60 * int(said[1] or 0) + int(said[2])
    table.add("Its estimate", f"{estimate} s", "within 30%", abs(estimate / seconds - 1) <= 0.3)
    return {(peak["algorithm"], peak["operation"], peak["key_bits"]): peak
            for peak in rig.results()["peaks"] if "baseline" in peak}


def default_runs(rig: Rig, table: Table) -> None:
    runs = [(timed_default_run(rig, table), shutil.copy(rig.out, rig.folder / f"{index}.json"))
            for index in range(DEFAULT_RUNS)]
    pairs = list(itertools.combinations(runs, 2))
    for key, name in (("ratio", "peaks"), ("latency_ratio", "latencies")):
        agreed = sorted(sum(agree(first[task], second[task], key) for task in first)
                        for (first, _), (second, _) in pairs)
        tasks = len(runs[0][0])
        table.add(f"Ratios of {name} on which two runs agree",
                  f"{agreed[0]} to {agreed[-1]} of {tasks}", "90% or more in every pair",
                  agreed[0] >= 0.9 * tasks)
    passed = sum(passes(rig, str(first), str(second)) for (_, first), (_, second) in pairs)
    table.add("Pairs that pass `compare`", f"{passed} of {len(pairs)}", "9 of 10",
              passed >= 0.9 * len(pairs))


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (precision, own_figures, small_matrix, whole_matrix, default_runs):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
