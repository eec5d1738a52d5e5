"""Runs Inspect AI. The figures are from the log object that eval() returns."""

from typing import Any

from figures import Metric, Reading, expect, require
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, mean, scorer
from inspect_ai.solver import solver

RIGHT, HALF, WRONG, BROKEN = "Returns are free.", "Returns cost little.", "Returns cost $5.", "broken"


@solver
def scripted() -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        if state.metadata["answer"] == BROKEN:
            raise RuntimeError("The model is down.")
        state.output = ModelOutput.from_content("mockllm/model", state.metadata["answer"])
        return state

    return solve


@scorer(metrics=[mean()])
def faithfulness() -> Any:
    async def score(state: Any, target: Any) -> Any:
        return Score(value={RIGHT: 1.0, HALF: 0.5, WRONG: 0.0}[state.output.completion])

    return score


@scorer(metrics=[accuracy()])
def correct() -> Any:
    async def score(state: Any, target: Any) -> Any:
        return Score(value=CORRECT if state.output.completion == target.text else INCORRECT)

    return score


def evaluate(name: str, answers: list[str], **options: Any) -> None:
    samples = [
        Sample(id=f"q{number}", input=f"Can I return order {number}?", target=RIGHT, metadata={"answer": answer})
        for number, answer in enumerate(answers)
    ]
    for log_format in ("eval", "json"):
        task = Task(dataset=samples, solver=scripted(), scorer=[faithfulness(), correct()])
        (log,) = eval(task, model="mockllm/model", log_dir=name, log_format=log_format, display="none", **options)
        require(log.status == "success", f"it calls the run {name} a success")
        results, figures = log.results, {}
        for score in results.scores:
            (metric,) = score.metrics.values()
            unfinished = results.total_samples - results.completed_samples
            figures[score.name] = Metric(metric.value, score.scored_samples, unfinished)
        expect(Reading(f"{name}.{log_format}", log.location, "inspect", figures))


def main() -> None:
    evaluate("good", [RIGHT] * 7 + [HALF])
    evaluate("bad", [WRONG] * 5 + [HALF, HALF, RIGHT])
    evaluate("unfinished", [RIGHT] * 6 + [BROKEN] * 2, fail_on_error=False)
    evaluate("epochs", [RIGHT, RIGHT, HALF, WRONG], epochs=2)


if __name__ == "__main__":
    main()
