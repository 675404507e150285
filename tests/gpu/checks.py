"""Runs checks within a budget of time, whatever each of them does, and sums them up."""

import json
import textwrap
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

# Kept for each check that has yet to start, so that a few which hang cannot use up its time.
RESERVE_S = 5
MAX_MESSAGE = 500


class Failed(Exception):
    pass


class Skipped(Exception):
    """This machine lacks something that the check needs."""


def require(condition, complaint):
    if not condition:
        raise Failed(complaint)


@dataclass
class Check:
    name: str
    # Takes a Machine, and may return a line about what it found.
    function: Callable
    limit_s: float = 30


@dataclass
class Result:
    name: str
    outcome: str = "not run"
    message: str = ""
    seconds: float = 0
    figures: dict = field(default_factory=dict)


def run_check(check, machine, limit_s):
    started = time.monotonic()
    result = Result(check.name)
    machine.begin(check.name, limit_s, result.figures)
    try:
        result.outcome, result.message = "passed", check.function(machine) or ""
    except Skipped as reason:
        result.outcome, result.message = "skipped", str(reason)
    except Exception as error:
        cause = str(error) if isinstance(error, Failed) else traceback.format_exc(limit=-2)
        result.outcome, result.message = "failed", cause
        # Whatever state its worker is in, the next check gets a new one.
        machine.stop_farm()
    result.seconds = round(time.monotonic() - started, 2)
    machine.note(f"{result.outcome}: {result.message}")
    return result


def run_checks(checks, machine, deadline, summary):
    for i, check in enumerate(checks):
        left = deadline - time.monotonic()
        if left <= 0:
            break
        share = max(left - RESERVE_S * (len(checks) - i - 1), min(left, RESERVE_S))
        summary.record(run_check(check, machine, min(check.limit_s, share)))


class Summary:
    """Saved after each check, so that a run which is killed still leaves what it found."""

    def __init__(self, checks, about, path):
        self._results = {check.name: Result(check.name) for check in checks}
        self._about = about
        self._path = path
        self._save()

    def record(self, result):
        self._results[result.name] = result
        self._save()
        print(f"{result.outcome:<8}{result.seconds:6.1f} s  {result.name}", flush=True)

    def counts(self):
        return Counter(result.outcome for result in self._results.values())

    def exit_status(self):
        counts = self.counts()
        return 1 if counts["failed"] or counts["not run"] else 3 if counts["skipped"] else 0

    def text(self):
        """Checks that ended alike share a paragraph, and the worst come last."""
        paragraphs = []
        for outcome in ("passed", "skipped", "not run", "failed"):
            alike = {}
            for result in self._results.values():
                if result.outcome == outcome and (result.message or outcome != "passed"):
                    alike.setdefault(result.message[:MAX_MESSAGE], []).append(result.name)
            paragraphs += [
                f"{outcome}: {', '.join(names)}\n{textwrap.indent(message, '    ')}".rstrip()
                for message, names in alike.items()
            ]
        totals = ", ".join(f"{count} {outcome}" for outcome, count in self.counts().items())
        return "\n".join([*paragraphs, "", totals])

    def _save(self):
        checks = [asdict(result) for result in self._results.values()]
        saved = {"version": 1, **self._about, "counts": self.counts(), "checks": checks}
        self._path.write_text(json.dumps(saved, indent=1) + "\n")
