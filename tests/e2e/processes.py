"""Runs p11bench as a user would, in a folder and an environment of its own."""

import contextlib
import dataclasses
import json
import os
import pathlib
import signal
import subprocess
import time

# Only ends a test that is stuck; nothing should come near it.
PATIENCE_SECONDS = 300
INHERITED = ("ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS", "LD_LIBRARY_PATH")
COMMANDS_WITHOUT_RESULTS = ("probe", "clean", "summary", "report", "compare")
OUTPUT_FLAGS = ("--out", "--benchmark_out", "--benchmark-out")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def kill_group(process):
    """Ends a process started with start_new_session, and what it left in its group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def has_ended(process_id):
    """An orphan counts as ended though nothing has reaped it."""
    try:
        status = pathlib.Path(f"/proc/{process_id}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return status.rpartition(")")[2].split()[0] == "Z"


def _refuse_constant(name):
    raise AssertionError(f"the results hold {name}, which is not JSON")


@dataclasses.dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    # None if there is no results file, or it does not hold JSON.
    results: dict | None = dataclasses.field(repr=False)


class Run:
    """A p11bench that was started. Output goes to files, so it never blocks on a pipe."""

    def __init__(self, command, folder, environment, log_prefix, results_path):
        self.results_path = results_path
        self._stdout = log_prefix.with_suffix(".stdout")
        self._stderr = log_prefix.with_suffix(".stderr")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            # A new session has no terminal, so nothing can prompt the person testing.
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=stdout,
                stderr=stderr, start_new_session=True)

    def results(self):
        """The results file as it is now."""
        if self.results_path is None or not self.results_path.is_file():
            return None
        try:
            return json.loads(self.results_path.read_bytes(), parse_constant=_refuse_constant)
        except ValueError:
            return None

    def stdout(self):
        """As it is now."""
        return self._stdout.read_text(errors="replace")

    def stderr(self):
        """As it is now."""
        return self._stderr.read_text(errors="replace")

    def children(self):
        """The ids of its child processes."""
        threads = pathlib.Path(f"/proc/{self.process.pid}/task")
        return [int(child) for path in threads.glob("*/children")
                for child in path.read_text().split()]

    def kill_runners(self):
        runners = self.children()
        for runner in runners:
            with contextlib.suppress(ProcessLookupError):
                os.kill(runner, signal.SIGKILL)
        wait_until(lambda: all(map(has_ended, runners)))

    def kill_all(self):
        """Kills it and its runners, so that none can clean up."""
        self.process.send_signal(signal.SIGSTOP)
        self.kill_runners()
        self.process.kill()

    def wait_until(self, condition):
        """Fails at once if p11bench exits first."""
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None or condition(), self.wait()

    def wait(self, seconds=PATIENCE_SECONDS):
        status = self.process.wait(seconds)
        return Outcome(status, self._stdout.read_text(errors="replace"), self.stderr(),
                       self.results())


class P11bench:
    """Call it to run p11bench to its end. All runs share `folder` as working directory."""

    def __init__(self, binary, root, module_environment):
        self.binary = binary
        self.folder = root / "work"
        self.home = root / "home"
        self.temporary_folder = root / "tmp"
        self._logs = root / "logs"
        for folder in (self.folder, self.home, self.temporary_folder, self._logs):
            folder.mkdir()
        self._module_environment = module_environment
        self._runs = []

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def start(self, *arguments, env=None, launcher=(), add_out=True):
        """`env` adds variables, and `launcher` goes before the binary.

        A measuring command that names no results file is given a new one, unless `add_out` is off.
        """
        arguments = [str(argument) for argument in arguments]
        name = f"run-{len(self._runs) + 1}"
        measures = not arguments or arguments[0] not in COMMANDS_WITHOUT_RESULTS
        out = _output_file(arguments)
        if out is None and measures and add_out:
            out = f"{name}.json"
            arguments.append(f"--out={out}")
        run = Run([*launcher, self.binary, *arguments], self.folder,
                  {**self._environment(), **(env or {})}, self._logs / name,
                  self.folder / out if out else None)
        self._runs.append(run)
        return run

    def stop_all(self):
        for run in self._runs:
            kill_group(run.process)

    def _environment(self):
        return {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "HOME": str(self.home),
                "TMPDIR": str(self.temporary_folder),
                **{name: os.environ[name] for name in INHERITED if name in os.environ},
                **self._module_environment}


def _output_file(arguments):
    for argument, following in zip(arguments, [*arguments[1:], ""]):
        flag, equals, content = argument.partition("=")
        if flag in OUTPUT_FLAGS:
            return content if equals else following
    return None
