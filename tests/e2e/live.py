"""The steps of a run that is going on, from its --live file."""

import json

LIVE = "--live=live.jsonl"


def sums(row):
    return tuple(sum(step[key] for step in row["timeline"]) for key in ("requests", "errors"))


class LiveSteps:
    def __init__(self, p11bench):
        self._path = p11bench.folder / "live.jsonl"

    def all(self):
        text = self._path.read_text() if self._path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def wait(self, run, *, served, count=1):
        """Until `count` more steps in a row have successes, or have none."""
        seen = len(self.all())
        run.wait_until(lambda: [step["requests"] > 0 for step in self.all()[seen:][-count:]]
                       == [served] * count)
