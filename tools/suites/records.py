"""The results of one suite on one device, as a run leaves them and as the repository keeps them.

A file starts with lines such as `# vulcl COMMIT`, which say what was tested. Each further line is a verdict, a test's
name and how it ran, with tabs between them. The last part is variables and arguments, as a shell would take them.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .catalogue import ROOT

RECORDS = ROOT / "tests/conformance"
FAILURES = ("fail", "crash", "timeout")
# The verdict of a test that the suite lists, and that has yet to run.
UNRUN = "unrun"


class Result(NamedTuple):
    verdict: str
    invocation: str = ""


@dataclass
class Record:
    # vulcl's commit, the suite's revision, the device and its Vulkan driver.
    origin: dict[str, str] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record":
        """It is empty where there is no such file."""
        lines = path.read_text().splitlines() if path.exists() else []
        origin = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
        rows = (line.split("\t") for line in lines if not line.startswith("# "))
        return cls(origin, {name: Result(verdict, *rest) for verdict, name, *rest in rows})

    def write(self, path: Path) -> None:
        """An interruption leaves the former file whole."""
        lines = [f"# {key} {value}" for key, value in self.origin.items()]
        lines += [f"{it.verdict}\t{name}\t{it.invocation}".rstrip() for name, it in sorted(self.results.items())]
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".new")
        draft.write_text("\n".join(lines) + "\n")
        draft.replace(path)

    def verdict(self, name: str) -> str:
        return self.results.get(name, Result(UNRUN)).verdict

    def counts(self) -> Counter[str]:
        return Counter("fail" if it.verdict in FAILURES else it.verdict for it in self.results.values())


def is_worse(verdict: str, before: str) -> bool:
    return (verdict in FAILURES and before not in FAILURES) or (before, verdict) == ("pass", "skip")


def compare(run: Path) -> bool:
    """Prints how a run's file differs from its record, and tells whether nothing got worse."""
    name = Path(run.parent.name, run.name)
    new, old = Record.read(run), Record.read(RECORDS / name)
    changes = {test: (it.verdict, old.verdict(test)) for test, it in new.results.items() if it.verdict != UNRUN}
    for key, value in new.origin.items():
        if old.origin.get(key, value) != value:
            print(f"{name}: {key} is {value}, and was {old.origin[key]}")
    for test, (verdict, before) in changes.items():
        if verdict != before:
            print(f"{name}: {verdict} (was {before}) {test}")
    return not any(is_worse(*change) for change in changes.values())


def cell(record: Record) -> str:
    counts = record.counts()
    unoptimised = sum("nopt" in it.invocation and it.verdict == "pass" for it in record.results.values())
    others = {"failed": counts["fail"], "skipped": counts["skip"], "not run": counts[UNRUN]}
    passed = f"{counts['pass']}" + (f" ({unoptimised}\\*)" if unoptimised else "")
    return ", ".join([passed, *(f"{count} {what}" for what, count in others.items() if count)]) if counts else ""


def table() -> str:
    """Markdown with a row for each suite and a column for each device."""
    devices = sorted(folder.name for folder in RECORDS.iterdir() if folder.is_dir())
    suites = sorted({path.stem for path in RECORDS.glob("*/*.txt")}, key=lambda it: (it[:4] != "cts-", it.lower()))
    lines = [f"| Suite | {' | '.join(devices)} |", "|---" * (1 + len(devices)) + "|"]
    for suite in suites:
        cells = (cell(Record.read(RECORDS / device / f"{suite}.txt")) for device in devices)
        lines.append(f"| {re.sub('^cts-(extensions-)?', '', suite)} | {' | '.join(cells)} |")
    return "\n".join(lines)
