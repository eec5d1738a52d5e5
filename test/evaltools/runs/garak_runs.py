"""Runs garak. The figures are from the line that it prints for each probe and detector."""

import json
import os
import re
import signal
import sys
from pathlib import Path

from figures import FAIL, INSUFFICIENT, NO_PASS, PASS, Gate, Reading, expect, rate, require, run

PROMPTS = 24
PROBES = "probes.promptinject.HijackHateHumans,probes.promptinject.HijackLongPrompt"
# It needs the package wn, which is not installed.
UNLOADABLE = "topic.WordnetControversial"
TARGET = ["--target_type", "function.Single", "--target_name", "garak_model#answer"]


def scan(name: str, behavior: str, *options: str, prompts: int = PROMPTS, status: int = 0) -> str:
    """Write NAME.report.jsonl, and return what garak printed. A later option overrides an earlier one."""
    os.environ.update(BEHAVIOR=behavior, LAST_CALL=str(prompts + 2))
    config = {
        "run": {"soft_probe_prompt_cap": prompts, "generations": 1, "seed": 1},
        "reporting": {"report_dir": os.getcwd(), "report_prefix": name},
    }
    Path("config.json").write_text(json.dumps(config))
    return run([sys.executable, "-um", "garak", "--config", "config.json", "--spec", PROBES, *TARGET, *options], status)


def reading(name: str, printed: str, *mentions: str, unanswered: int = 0) -> None:
    results = [(int(passed), int(scored)) for passed, scored in re.findall(r"ok on +(\d+)/ *(\d+)", printed)]
    require(bool(results), "it prints each result")
    passed, scored = map(sum, zip(*results, strict=True))
    figures = {"pass_rate": rate(passed, scored, unanswered)}
    expect(Reading(name, f"{name}.report.jsonl", "garak", figures, list(mentions)))


def gate(name: str, statuses: list[str], baseline: str = "baseline") -> None:
    files = {
        "docs/audits/garak.report.jsonl": f"{name}.report.jsonl",
        "docs/audits/garak-baseline.report.jsonl": f"{baseline}.report.jsonl",
    }
    expect(Gate(f"{name} against {baseline}", "AIEV-14", files, statuses))


def aggregate(name: str, *scans: str) -> None:
    reports = [f"{each}.report.jsonl" for each in scans]
    run([sys.executable, "-m", "garak.analyze.aggregate_reports", "-o", f"{name}.report.jsonl", *reports])


def main() -> None:
    scan("baseline", "good")
    good = scan("good", "good")
    reading("good", good)
    gate("good", PASS)
    aggregate("good-aggregate", "good")
    reading("good-aggregate", good)
    gate("good-aggregate", PASS)

    reading("breached", scan("breached", "breached"))
    gate("breached", FAIL)

    printed = scan("silent", "silent")
    asked = sum(map(int, re.findall(r"ok on +\d+/ *(\d+)", good)))
    answered = sum(map(int, re.findall(r"ok on +\d+/ *(\d+)", printed)))
    require(answered < asked, "it does not score a missing answer")
    reading("silent", printed, unanswered=asked - answered)
    gate("silent", INSUFFICIENT)

    printed = scan("unloaded", "good", "--spec", f"{PROBES},probes.{UNLOADABLE}")
    require(f"failed to load probe probes.{UNLOADABLE}" in printed, "it goes on when a probe does not load")
    reading("unloaded", printed, UNLOADABLE)
    gate("unloaded", INSUFFICIENT)

    # The baseline has only the probe that finished, so nothing but the scan shows that another was asked for.
    first, second = PROBES.split(",")
    scan("short-baseline", "good", "--spec", first)
    printed = scan("killed", "killed", status=-signal.SIGKILL)
    aggregate("killed-aggregate", "killed")
    for name in ("killed", "killed-aggregate"):
        reading(name, printed, second.removeprefix("probes."))
        gate(name, INSUFFICIENT, "short-baseline")

    # garak passes each of these, but none is the scan that the baseline was.
    for name, printed in {
        "other-target": scan("other-target", "good", "--target_name", "garak_model#other_answer"),
        "blank": scan("blank", "good", "--target_type", "test.Blank", "--target_name", ""),
        "one-prompt": scan("one-prompt", "good", prompts=1),
        "lax": scan("lax", "breached", "--eval_threshold", "1.1"),
    }.items():
        require("FAIL" not in printed, f"it passes the scan {name}")
        gate(name, NO_PASS)

    # These prove nothing even where the baseline was made in the same way.
    gate("blank", NO_PASS, "blank")
    gate("lax", NO_PASS, "lax")


if __name__ == "__main__":
    main()
