"""What a tool said of its own runs, written down for the Go test to hold rollcall to.

Each script beside this one runs one tool in the current folder, and takes every figure from
that tool's API, console or summary. rollcall reads none of those: it recomputes from the rows.
"""

import json
import subprocess
from dataclasses import asdict, dataclass, field


@dataclass
class Metric:
    value: float | None
    count: int | None = None  # scored rows, or None where the tool does not say
    unscored: int = 0


def rate(part: int, scored: int, unscored: int = 0) -> Metric:
    return Metric(part / scored if scored else None, scored, unscored)


@dataclass
class Reading:
    """What `rollcall eval read` must say of one file."""

    name: str
    file: str
    format: str
    metrics: dict[str, Metric]
    mentions: list[str] = field(default_factory=list)  # each must be in a note or a metric's name


@dataclass
class Refusal:
    """A file that rollcall does not read. The message must say how to save one that it does."""

    name: str
    file: str
    mentions: list[str]


@dataclass
class Gate:
    """What one control must say of the example repository, once it has the tool's files.

    This is for what no one file shows, such as whether a scan resembles its baseline.
    """

    name: str
    control: str
    files: dict[str, str]  # by their paths in the repository
    statuses: list[str]  # any of these is right


PASS = ["PASS"]
FAIL = ["FAIL"]
INSUFFICIENT = ["INSUFFICIENT_DATA"]
NO_PASS = FAIL + INSUFFICIENT


def expect(case: Reading | Refusal | Gate) -> None:
    with open("figures.jsonl", "a", encoding="utf-8") as figures:
        print(json.dumps({"kind": type(case).__name__, **asdict(case)}, allow_nan=False), file=figures)


def require(holds: bool, claim: str) -> None:
    """Stop if a new version of a tool no longer makes the run that a case is about."""
    if not holds:
        raise SystemExit(f"The tool no longer behaves as this test expects: {claim}.")


def run(command: list[str], status: int = 0) -> str:
    """Return what a command printed. It must exit with the given status."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    print("$", *command, "\n" + done.stdout, flush=True)
    require(done.returncode == status, f"the last command exits with {status}, but it gave {done.returncode}")
    return done.stdout
