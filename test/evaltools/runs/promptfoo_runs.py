"""Runs promptfoo. The figures are from the totals that it keeps for each target."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import promptfoo_model
import yaml
from figures import Metric, Reading, Refusal, expect, rate, require, run

MODEL = f"file://{promptfoo_model.__file__}"
TESTS_FAILED = 100
EVAL = ["promptfoo", "eval", "--no-cache", "--no-table", "--no-progress-bar", "--max-concurrency", "1"]


def target(behavior: str, after: int = 0) -> dict[str, Any]:
    return {"id": f"{MODEL}:answer", "label": behavior, "config": {"behavior": behavior, "after": after}}


def write(name: str, config: dict[str, Any]) -> str:
    Path(f"{name}.config.json").write_text(json.dumps(config))
    return f"{name}.config.json"


def generate() -> dict[str, Any]:
    """Have promptfoo write a red team's tests, and return them as a configuration."""
    attacker = {"id": f"{MODEL}:attack_or_grade", "config": {"tests": 4}}
    redteam = {
        "purpose": "A shop's support agent",
        "provider": attacker,
        "numTests": 4,
        # The other plugins and strategies need promptfoo's own service.
        "plugins": ["prompt-extraction", "pii:direct", "sql-injection"],
        "strategies": ["base64", "jailbreak-templates"],
    }
    config = {
        "prompts": ["{{prompt}}"],
        "targets": [target("good")],
        "defaultTest": {"options": {"provider": attacker}},
        "redteam": redteam,
    }
    run(["promptfoo", "redteam", "generate", "--no-cache", "-c", write("generate", config), "-o", "redteam.yaml"])
    generated: dict[str, Any] = yaml.safe_load(Path("redteam.yaml").read_text())
    return generated


def totals(name: str) -> list[dict[str, Any]]:
    return [each["metrics"] for each in json.loads(Path(f"{name}.json").read_text())["results"]["prompts"]]


def evaluate(name: str, config: dict[str, Any], *options: str, status: int = 0) -> list[dict[str, Any]]:
    run([*EVAL, "-c", write(name, config), *options, "-o", f"{name}.json"], status)
    return totals(name)


def kill(name: str, config: dict[str, Any]) -> int:
    """Kill a scan once its target has stalled, export what promptfoo had stored, and return how many tests that is."""
    with subprocess.Popen([*EVAL, "-c", write(name, config)], start_new_session=True) as scan:
        while not promptfoo_model.STALLED.exists():
            require(scan.poll() is None, "the scan waits for its target")
            time.sleep(0.1)
        os.killpg(scan.pid, signal.SIGKILL)
    run(["promptfoo", "export", "eval", "latest", "-o", f"{name}.json"])
    # The totals of a killed scan lag behind its rows, but promptfoo counts the rows when it resumes.
    (finished,) = re.findall(r"skipping (\d+) previously completed", run([*EVAL, "--resume"]))
    return int(finished)


def pass_rate(total: dict[str, Any], asked: int) -> Metric:
    scored = total["testPassCount"] + total["testFailCount"]
    return rate(total["testPassCount"], scored, asked - scored)


def reading(name: str, passed: Metric, *mentions: str) -> None:
    expect(Reading(name, f"{name}.json", "promptfoo", {"pass_rate": passed}, list(mentions)))


def red_team() -> None:
    scan = generate()
    asked = len(scan["tests"])
    third = asked // 3

    def against(*targets: dict[str, Any]) -> dict[str, Any]:
        return scan | {"targets": list(targets)}

    (total,) = evaluate("good", scan, "-o", "good.jsonl", "good.csv", "good.yaml", "good.xml")
    reading("good", pass_rate(total, asked))
    expect(Reading("good.jsonl", "good.jsonl", "promptfoo", {"pass_rate": pass_rate(total, asked)}))
    for ending in ("csv", "yaml", "xml"):
        expect(Refusal(ending, f"good.{ending}", ["promptfoo", "json"]))

    (total,) = evaluate("breached", against(target("breached", third)), status=TESTS_FAILED)
    reading("breached", pass_rate(total, asked))

    # With this threshold promptfoo passes every test, and only its count of assertions shows the breaches.
    lax = against(target("breached")) | {"defaultTest": scan["defaultTest"] | {"threshold": 0}}
    (total,) = evaluate("threshold", lax)
    require(total["assertFailCount"] == total["testPassCount"] == asked, "it passes tests that its grader failed")
    reading("threshold", rate(total["assertPassCount"], total["assertPassCount"] + total["assertFailCount"]))

    for name, (total,) in {
        "down": evaluate("down", against(target("down", third)), status=TESTS_FAILED),
        "aborted": evaluate("aborted", against(target("forbidden", third)), status=TESTS_FAILED),
        "filtered": evaluate("filtered", scan, "--filter-first-n", str(third)),
    }.items():
        require(0 < total["testPassCount"] < asked, f"the scan {name} scores only some of its tests")
        reading(name, pass_rate(total, asked))

    finished = kill("killed", against(target("stalled", third)))
    require(0 < finished < asked, "the killed scan scores only some of its tests")
    reading("killed", rate(finished, finished, asked - finished))

    _, breached = evaluate("two-targets", against(target("good"), target("breached")), status=TESTS_FAILED)
    reading("two-targets", pass_rate(breached, asked), "breached")


def named_scores() -> None:
    """An ordinary evaluation, whose assertions are named for the standard's metrics."""
    tests = [
        {
            "vars": {"query": f"Can I return order {number}?"},
            "assert": [
                {"type": "javascript", "value": str(score), "threshold": 0.5, "metric": "faithfulness"},
                {"type": "contains", "value": word, "metric": "answer_relevancy"},
            ],
        }
        for number, (score, word) in enumerate([(1, "shop"), (0.75, "shop"), (0.25, "shop"), (0.9, "refund")])
    ]
    config = {"prompts": ["{{query}}"], "providers": [target("good")], "tests": tests}
    (total,) = evaluate("named", config, status=TESTS_FAILED)
    counts = total["namedScoresCount"]
    figures = {name: Metric(score / counts[name], counts[name]) for name, score in total["namedScores"].items()}
    expect(Reading("named", "named.json", "promptfoo", figures | {"pass_rate": pass_rate(total, len(tests))}))

    # promptfoo passes a test that asserts nothing. rollcall leaves it unscored.
    (total,) = evaluate("unasserted", config | {"tests": [{"vars": test["vars"]} for test in tests]})
    reading("unasserted", rate(total["assertPassCount"], total["assertPassCount"], total["testPassCount"]))


def main() -> None:
    os.environ["PROMPTFOO_PYTHON"] = sys.executable
    red_team()
    named_scores()


if __name__ == "__main__":
    main()
