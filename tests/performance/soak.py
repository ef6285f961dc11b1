"""Ten minutes of mixed work at 1000 workers, watching for growth. See docs/performance.md."""

import glob
import sys

from rig import Table, Usage, rig_from_arguments

ROUNDS = 10
USERS = 'load = "users"\nthink = "500ms"'
# One slice of each suite, and its load. A round takes about a minute.
WORKLOADS = {
    "matrix": ('algorithms = "aes-gcm, rsa-oaep"', 'duration = "100ms"'),
    "xks": ('algorithms = "aes-gcm"\noperations = "encrypt"\nkey_lookup = "per-request"',
            'load = "rate"\nrate = 1000'),
    "envelope": ('algorithms = "envelope"', USERS),
    "signing": ('algorithms = "ecdsa"\noperations = "sign"', 'load = "rate"\nrate = 200'),
    "symmetric": ('algorithms = "aes-kwp"', USERS),
    "keygen": ('algorithms = "aes-keygen"', USERS),
    "lifecycle": ('algorithms = "key-lifecycle"', USERS),
}
# A thread's first request of a kind deepens its stack and makes the library's state for it.
# Light loads reach a few new threads each round, which looks like a leak, so this goes first.
EVERY_THREAD = 'load = "users"\nduration = "3s"'


def plan() -> str:
    # NSS, because SoftHSM itself grows with every key that it has ever held.
    nss = glob.glob("/usr/lib/*/libsoftokn3.so")[0]
    text = f"""
concurrency = 1000
key_bits = [256, 2048]
duration = "2s"
sources = [
  "openssl?workers=1000",
  "null?workers=1000",
  {{ spec = "nss=pkcs11:slot-id=1?module-path={nss}", init-reserved = "flags=noCertDB,noModDB" }},
]
"""
    return text + "".join(
        f'[[workload]]\nname = "{name}-{index}"\n{task}\n{load if index else EVERY_THREAD}\n'
        for index in range(ROUNDS) for name, (task, load) in WORKLOADS.items())


def compare_thirds(table: Table, who: str, looks: list[Usage], allowance_mb: float) -> None:
    """The first third warms up. A leak raises the last one's floor above the second's."""
    third = len(looks) // 3 - 2  # The last looks may catch it closing.
    for what, slack in (("resident_mb", allowance_mb), ("threads", 0), ("descriptors", 1)):
        middle, last = (min(getattr(look, what) for look in part)
                        for part in (looks[third:2 * third], looks[2 * third:3 * third]))
        table.add(f"{who}: {what}", f"{middle:.5g} then {last:.5g}", f"at most +{slack:.2g}",
                  last <= middle + slack)


def main() -> int:
    with rig_from_arguments() as rig:
        path = rig.folder / "soak.toml"
        path.write_text(plan())
        # glibc's per-thread caches are bounded, but 1000 of them fill slowly enough to hide a leak.
        rig.environment["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
        supervisor, runners = rig.watch(f"--plan={path}", every=0.5)
        results = rig.results()
        megabytes = (rig.folder / "results.json").stat().st_size / 1e6
    print(f"{supervisor[-1].seconds:.0f} s, {len(results['benchmarks'])} rows, "
          f"{megabytes:.1f} MB of results\n")
    table = Table()
    # The supervisor holds every row, so it may grow by 30 KB for each.
    compare_thirds(table, "Supervisor", supervisor, 0.03 * len(results["benchmarks"]) / 3)
    processes = list(dict.fromkeys(look.process for look in runners))
    table.add("Runners started", str(len(processes)), "3", len(processes) == 3)
    for source, process in zip(results["context"]["sources"], processes):
        compare_thirds(table, f"Runner of {source['name']}",
                       [look for look in runners if look.process == process], 1)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
