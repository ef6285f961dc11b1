"""Flags for the shortest useful runs, and views of their results."""


def cases(algorithms="aes-gcm", operations=None, concurrency=2, key_bits="256,2048",
          duration="10ms"):
    return [f"--algorithms={algorithms}", f"--concurrency={concurrency}",
            f"--key_bits={key_bits}", f"--duration={duration}", "--warmup=0s",
            *([f"--operations={operations}"] if operations else [])]


def by_operation(entries):
    """{"aes-gcm/encrypt": entry, ...}, for entries of which no two have the same."""
    found = {f"{entry['algorithm']}/{entry['operation']}": entry for entry in entries}
    assert len(found) == len(entries), entries
    return found


def rows(outcome):
    return by_operation(outcome.results["benchmarks"])


def reasons(outcome, section):
    """Why each case is in "skipped" or "failed"."""
    return {key: entry["reason"] for key, entry in by_operation(outcome.results[section]).items()}


def measured(outcome):
    """The rows of a run in which nothing went wrong."""
    assert outcome.status == 0, outcome
    assert outcome.results["context"]["complete"] and not outcome.results["failed"]
    return rows(outcome)


def variants(outcome, name):
    return {row["variant"][name] for row in measured(outcome).values()}


def warnings_of(row):
    return {warning["code"] for warning in row["warnings"]}
