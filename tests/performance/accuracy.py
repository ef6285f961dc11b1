"""p11bench against simulated devices whose answers are known. See docs/performance.md."""

import shutil
import sys

from rig import AES_GCM, Json, Rig, Table, rig_from_arguments


def on_device(rig: Rig, device: str, *load: str) -> Json:
    rig.environment["FAKE_HSM"] = device
    return rig.run(rig.token(rig.fake_hsm), *AES_GCM, *load)


def check(table: Table, measure: str, found: float, truth: float, within: float) -> None:
    table.add(measure, f"{found:.1f} ({found / truth - 1:+.2%})",
              f"{truth:g} within {within:.0%}", abs(found / truth - 1) <= within)


def engines(rig: Rig, table: Table) -> None:
    device = "engines=4;delay=C_Encrypt:20ms"
    row = on_device(rig, device, "--load=users", "--concurrency=50", "--duration=5s")[
        "benchmarks"][0]
    check(table, "4 engines of 20 ms, 50 users: requests/s", row["items_per_second"], 200, 0.01)
    check(table, "The same: mean latency, ms", row["latency_mean_us"] / 1000, 250, 0.01)

    results = on_device(rig, device, "--load=users", "--search", "--slo=p90:250ms")
    found, steps = results["capacity"][0]["max_concurrency"], len(results["benchmarks"])
    table.add("The same: search at p90 of 250 ms", f"{found} users in {steps} steps",
              "48 within 2, 15 steps", abs(found - 48) <= 2 and steps <= 15)


def thinking(rig: Rig, table: Table) -> None:
    row = on_device(rig, "delay=C_Encrypt:5ms", "--load=users", "--concurrency=2000",
                    "--think=500ms", "--duration=5s")["benchmarks"][0]
    check(table, "5 ms a call, 2000 users, 500 ms think: requests/s", row["items_per_second"],
          3960, 0.02)


def freezing(rig: Rig, table: Table) -> None:
    row = on_device(rig, "delay=C_Encrypt:1ms;freeze=400ms/2s", "--load=rate", "--rate=500",
                    "--concurrency=4", "--duration=10s")["benchmarks"][0]
    check(table, "1 ms a call, frozen 400 ms in 2 s, 500/s: p99, ms",
          row["latency_p99_us"] / 1000, 384, 0.05)


def ranks(rig: Rig, table: Table) -> None:
    if shutil.which("mpirun") is None:
        table.add("4 ranks of 25 users", "not measured: install openmpi-bin", "", False)
        return
    load = ("null", "--added_rtt=10ms", "--load=users", *AES_GCM)
    one = rig.row(*load, "--concurrency=25")["items_per_second"]
    rig.output("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4",
               *rig.command(*load, "--concurrency=100"))
    four = rig.results()["benchmarks"][0]["items_per_second"]
    check(table, "10 ms a call, 4 ranks of 25 users: times one rank", four / one, 4, 0.03)


def main() -> int:
    with rig_from_arguments() as rig:
        table = Table()
        for measure in (engines, thinking, freezing, ranks):
            if rig.wants(measure.__name__):
                measure(rig, table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
