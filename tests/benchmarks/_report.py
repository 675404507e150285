"""What every benchmark shares: the hardware, figures against thresholds, and raw data."""

import argparse
import contextlib
import json
import os
import platform
import re
import tempfile
from pathlib import Path

import psutil

from tests.harness import Farm


def argument_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save figures and raw data")
    return parser


@contextlib.contextmanager
def fresh_farm(*worker_flags):
    """A coordinator and its one `worker`, over TCP on loopback, with empty data folders."""
    with tempfile.TemporaryDirectory() as folder, Farm(folder) as farm:
        farm.worker = farm.start_worker(*worker_flags)
        yield farm


class Report:
    """Prints figures as they come. Whatever is put in `raw` is saved with them."""

    def __init__(self, json_path):
        self.raw = {}
        self.hardware = _hardware()
        self._json_path = json_path
        self._figures = []
        self._section = None
        self._times_at_start = psutil.cpu_times()
        print(f"{self.hardware}; load average {os.getloadavg()[0]:.1f}")

    def section(self, title):
        self._section = title
        print(f"\n{title}", flush=True)

    def figure(self, label, value, form, *, at_least=None, at_most=None):
        """`form` is a format string, for the value and for its bounds."""
        bounds = {"at least": at_least, "at most": at_most}
        threshold = ", ".join(f"{k} {form.format(v)}" for k, v in bounds.items() if v is not None)
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        verdict = f"{'ok' if met else 'MISSED':<6}  {threshold}" if threshold else ""
        print(f"  {label:<46}{form.format(value):>12}  {verdict}".rstrip(), flush=True)
        self._figures.append(
            {
                "section": self._section,
                "label": label,
                "value": value,
                "threshold": threshold,
                "met": met,
            }
        )

    def finish(self):
        """Returns the exit status."""
        self.section("The machine")
        self.figure("share of its busy time that the host took", self._stolen_share(), "{:.1%}")
        if self._json_path:
            saved = {"hardware": self.hardware, "figures": self._figures, "raw": self.raw}
            self._json_path.write_text(json.dumps(saved, indent=1) + "\n")
        return 0 if all(figure["met"] for figure in self._figures) else 1

    def _stolen_share(self):
        before, after = self._times_at_start, psutil.cpu_times()
        used = after.user + after.system - before.user - before.system
        stolen = after.steal - before.steal
        return stolen / (used + stolen) if stolen else 0


def _hardware():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, Linux {platform.release()}"
