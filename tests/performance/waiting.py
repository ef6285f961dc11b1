"""How long answers take on simulated network HSMs. See docs/performance.md."""

import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from rig import AES_GCM, PIN, Json, Rig, Table, rig_from_arguments

_RSA = ("--algorithms=rsa-pkcs1-sign", "--operations=sign", "--key_bits=2048")
_FLEET = ("--mix=70:aes-gcm/decrypt/256/32,20:aes-gcm/encrypt/256/32,10:rsa-pss/sign/2048",
          "--search", "--slo=p99:50ms", "--required_rate=3000", "--headroom=30%", "--spares=1")
_SECONDS = {"h": 3600, "min": 60, "s": 1}
# Each device's round trip in microseconds, and its peaks in the order of a profile.
_TRUTHS = {"net": (1000, (5000, 5000, 4000, 2500, 2500, 1e4 / 30)),
           "slow": (2000, (125, 125, 1e3 / 73, 1e3 / 130, 1e3 / 130, 1e3 / 850))}


@dataclass(frozen=True)
class Timed:
    seconds: float
    estimate: float
    results: Json


def device(rig: Rig, name: str, settings: str) -> str:
    """With a state, so that a second process shares its engines."""
    state = rig.folder / f"{name}-state"
    shutil.rmtree(state, ignore_errors=True)
    state.mkdir()
    return rig.fake_device(name, f"{settings};state={state}")


def timed(rig: Rig, *arguments: str) -> Timed:
    start = time.monotonic()
    done = subprocess.run([rig.p11bench, *arguments, f"--out={rig.out}", "--overwrite"],
                          env=rig.environment, text=True, capture_output=True, check=False)
    seconds = time.monotonic() - start
    said = re.search(r"Estimated length: ([^,.]*)", done.stdout)
    if done.returncode not in (0, 3) or not said:
        sys.exit(f"p11bench {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return Timed(seconds, sum(int(count) * _SECONDS[unit] for count, unit
                              in re.findall(r"(\d+) (h|min|s)", said[1])), rig.results())


def add_time(table: Table, measure: str, runs: list[Timed], most: float) -> None:
    lengths = [run.seconds for run in runs]
    middle = statistics.median(lengths)
    spread = f" ({min(lengths):.1f} to {max(lengths):.1f})" if len(runs) > 1 else ""
    table.add(measure, f"{middle:.1f} s{spread}", f"{most:g} s", middle <= most)
    errors = [run.estimate / run.seconds - 1 for run in runs]
    table.add("Its estimate", ", ".join(f"{error:+.0%}" for error in errors), "within 30%",
              abs(statistics.median(errors)) <= 0.3)


def add_error(table: Table, measure: str, errors: list[float], most: float) -> None:
    worst = max(errors, key=abs)
    table.add(measure, f"{worst:+.1%}", f"within {most:.0%}", abs(worst) <= most)


def profile(rig: Rig, table: Table) -> None:
    for name, count, most in (("net", 3, 30), ("slow", 1, 90)):
        runs = [timed(rig, "profile", device(rig, name, f"device={name}")) for _ in range(count)]
        round_trip, peaks = _TRUTHS[name]
        add_time(table, f"`profile` on {name}", runs, most)
        add_error(table, "Its worst peak", [
            peak["items_per_second"] / truth - 1
            for run in runs for peak, truth in zip(run.results["peaks"], peaks)], 0.03)
        add_error(table, "Its round trip", [
            run.results["diagnoses"][0].get("round_trip_us", 0) / round_trip - 1
            for run in runs], 0.1)


def peak(rig: Rig, table: Table) -> None:
    for name, task, truth in (("AES", AES_GCM, 5000), ("RSA-2048", _RSA, 2500)):
        runs = [timed(rig, device(rig, "net", "device=net"), *task, "--search") for _ in range(5)]
        add_time(table, f"The peak of {name} on net", runs, 4)
        add_error(table, "Its figure", [run.results["capacity"][0]["items_per_second"] / truth - 1
                                        for run in runs], 0.03)


def fleet(rig: Rig, table: Table) -> None:
    for settings, count, most, truth in (("device=mid", 3, 30, 1211),
                                         ("device=mid;pool=1", 3, 80, 163),
                                         ("device=slow", 3, 10, 0)):
        runs = [timed(rig, device(rig, "hsm", settings), *_FLEET) for _ in range(count)]
        add_time(table, f"The fleet recipe on {settings}", runs, most)
        found = [run.results["capacity"][0].get("items_per_second", 0) for run in runs]
        table.add("Its capacity", ", ".join(f"{each:.0f}/s" for each in found),
                  f"{truth}/s within 10%", all(abs(each - truth) <= truth / 10 for each in found))


def default_run(rig: Rig, table: Table) -> None:
    add_time(table, "The default run, openssl and net at 5 ms",
             [timed(rig, "openssl", device(rig, "net", "device=net;round-trip=5ms"))], 150)


def distance(rig: Rig, table: Table) -> None:
    rig.output("softhsm2-util", "--init-token", "--free", "--label", "far", "--pin", PIN,
               "--so-pin", PIN)
    far = device(rig, "far", "device=mid;round-trip=70ms").replace("token=bench", "token=far")
    add_time(table, "AES-GCM, both ways and at both sizes, on mid and on mid at 70 ms",
             [timed(rig, device(rig, "mid", "device=mid"), far, "--algorithms=aes-gcm")], 60)


def slow_run(rig: Rig, table: Table) -> None:
    add_time(table, "The default run, openssl and slow",
             [timed(rig, "openssl", device(rig, "slow", "device=slow"))], 600)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (profile, peak, fleet, default_run, distance, slow_run):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
