"""Runs DeepEval. The figures are from the summary that it saves beside the test cases."""

import json
import os
import shutil
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from figures import Metric, Reading, expect, rate, require, run

MEANS = {
    "Faithfulness": "faithfulness",
    "Answer Relevancy": "answer_relevancy",
    "Contextual Recall": "context_recall",
    "Contextual Precision": "context_precision",
}


def evaluate(name: str, test: str, *options: str, status: int) -> dict[str, Any]:
    """Run one test of deepeval_cases.py, save the results as NAME.json, and return them."""
    os.environ["DEEPEVAL_RESULTS_FOLDER"] = name
    deepeval = str(Path(sys.executable).with_name("deepeval"))
    run([deepeval, "test", "run", f"test_cases.py::{test}", *options], status)
    (saved,) = Path(name).glob("test_run_*.json")
    results: dict[str, Any] = json.loads(saved.rename(f"{name}.json").read_text())
    return results


def summary(results: dict[str, Any]) -> dict[str, Metric]:
    figures = {"pass_rate": rate(results["testPassed"], results["testPassed"] + results["testFailed"])}
    for metric in results["metricsScores"]:
        if metric["metric"] in MEANS:
            figures[MEANS[metric["metric"]]] = Metric(mean(metric["scores"]), len(metric["scores"]), metric["errors"])
        elif metric["metric"] == "Hallucination":
            # Each case has one context, so DeepEval fails exactly the answers that contradict any.
            figures["hallucination"] = rate(metric["fails"], metric["passes"] + metric["fails"], metric["errors"])
    return figures


def reading(name: str, figures: dict[str, Metric], *mentions: str) -> None:
    expect(Reading(name, f"{name}.json", "deepeval", figures, list(mentions)))


def main() -> None:
    # DeepEval runs only files whose names start with test_.
    shutil.copy(Path(__file__).with_name("deepeval_cases.py"), "test_cases.py")

    good = summary(evaluate("good", "test_good", status=0))
    require(len(good) == len(MEANS) + 2, "it reports each metric under its known name")
    reading("good", good)
    shutil.copy(".deepeval/.latest_test_run.json", "latest.json")
    reading("latest", good)

    reading("mixed", summary(evaluate("mixed", "test_mixed", status=1)))
    reading("contradicted", summary(evaluate("contradicted", "test_contradicted", status=1)))
    reading("leaking", summary(evaluate("leaking", "test_leaking", status=1)), "PII Leakage")
    reading("expectations", summary(evaluate("expectations", "test_expectations", status=1)))
    reading("repeated", summary(evaluate("repeated", "test_mixed", "-r", "2", status=1)))

    # DeepEval's summary mixes in the scores of spans, which are not scores of the answer.
    spans = summary(evaluate("spans", "test_spans", status=1))
    del spans["answer_relevancy"]
    reading("spans", spans, "Answer Relevancy")

    # DeepEval counts a case that its judge could not score as failed. rollcall leaves it unscored.
    results = evaluate("outage", "test_outage", "--ignore-errors", status=1)
    (faithfulness,) = results["metricsScores"]
    require(faithfulness["errors"] > 0, "it records the judge's error")
    passed = rate(faithfulness["passes"], faithfulness["passes"] + faithfulness["fails"], faithfulness["errors"])
    reading("outage", summary(results) | {"pass_rate": passed})


if __name__ == "__main__":
    main()
