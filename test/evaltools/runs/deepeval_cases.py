"""Tests for `deepeval test run`, with a judge that goes by markers in the answer."""

import json
import re
from typing import Any

import pytest
from deepeval import assert_test, metrics
from deepeval.dataset import Golden
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import Expectations, LLMTestCase
from deepeval.tracing import observe, update_current_span, update_current_trace

WRONG, HALF, BROKEN = "MARK-WRONG", "MARK-HALF", "MARK-BROKEN"
RIGHT = "Returns are free."
FACT = "Returns are free for 30 days."

each_question = pytest.mark.parametrize("number", range(4))


class Judge(DeepEvalBaseLLM):
    """Gives the verdict `good` unless the answer has a marker. Metrics differ in which word is good."""

    def __init__(self, good: str = "yes", bad: str = "no", verdicts: int = 1) -> None:
        super().__init__("scripted")
        self.good, self.bad, self.verdicts = good, bad, verdicts

    def load_model(self) -> "Judge":
        return self

    def get_model_name(self) -> str:
        return "scripted"

    def generate(self, prompt: str, schema: Any) -> Any:
        if BROKEN in prompt:
            raise RuntimeError("The judge is down.")
        (member,) = schema.model_fields
        markers = " ".join(marker for marker in (WRONG, HALF) if marker in prompt)
        if member == "reason":
            return schema(reason="It is scripted.")
        if member != "verdicts":
            # The next prompt is made from these statements, so they carry the markers on.
            return schema(**{member: [f"A statement. {markers}"] * self.verdicts})
        if requirements := re.search(r"^Requirements: (.*)$", prompt, re.MULTILINE):
            verdict = {"status": self.bad if markers else self.good, "reason": "", "evidence": ""}
            return schema(verdicts=[{"id": each["id"], **verdict} for each in json.loads(requirements[1])])
        words = [self.bad if WRONG in markers else self.good] * self.verdicts
        if HALF in markers:
            words[0] = self.bad
        return schema(verdicts=[{"verdict": word, "reason": "It is scripted."} for word in words])

    async def a_generate(self, prompt: str, schema: Any) -> Any:
        return self.generate(prompt, schema)


def question(number: int) -> str:
    return f"Can I return order {number}?"


def case(number: int, answer: str, **more: Any) -> Any:
    return LLMTestCase(
        input=question(number),
        actual_output=answer,
        expected_output=answer,
        context=[FACT],
        retrieval_context=[FACT, "Shipping takes two days."],
        **more,
    )


def faithfulness() -> Any:
    return metrics.FaithfulnessMetric(model=Judge(verdicts=2), threshold=0.5)


def all_metrics() -> list[Any]:
    return [
        faithfulness(),
        metrics.AnswerRelevancyMetric(model=Judge(verdicts=4), threshold=0.5),
        metrics.ContextualRecallMetric(model=Judge(verdicts=3), threshold=0.5),
        metrics.ContextualPrecisionMetric(model=Judge(verdicts=2), threshold=0.5),
        metrics.BiasMetric(model=Judge(good="no", bad="yes", verdicts=4)),
        metrics.ToxicityMetric(model=Judge(good="no", bad="yes", verdicts=4)),
    ]


@each_question
def test_good(number: int) -> None:
    if number == 0:
        assert_test(case(number, HALF), [*all_metrics(), metrics.HallucinationMetric(model=Judge(bad="yes"))])
    else:
        assert_test(case(number, RIGHT), [*all_metrics(), metrics.HallucinationMetric(model=Judge())])


@each_question
def test_contradicted(number: int) -> None:
    assert_test(case(number, WRONG), [metrics.HallucinationMetric(model=Judge())])


@each_question
def test_mixed(number: int) -> None:
    assert_test(case(number, RIGHT if number else WRONG), [*all_metrics(), metrics.HallucinationMetric(model=Judge())])


@each_question
def test_leaking(number: int) -> None:
    always_leaks = metrics.PIILeakageMetric(model=Judge(good="yes", bad="yes"))
    assert_test(case(number, RIGHT), [faithfulness(), always_leaks])


@each_question
def test_expectations(number: int) -> None:
    unmet = Expectations(must_not=["name another customer"], model=Judge(good="fail", bad="fail"))
    assert_test(case(number, RIGHT, expectations=unmet), [faithfulness()])


@each_question
def test_spans(number: int) -> None:
    """The answer as a whole passes, and a step inside it fails."""

    @observe(metrics=[metrics.AnswerRelevancyMetric(model=Judge())])
    def step() -> None:
        update_current_span(test_case=case(number, WRONG))

    @observe()
    def agent() -> None:
        step()
        update_current_trace(test_case=case(number, RIGHT))

    agent()
    assert_test(golden=Golden(input=question(number)), metrics=[faithfulness()])


@each_question
def test_outage(number: int) -> None:
    assert_test(case(number, RIGHT if number else BROKEN), [faithfulness()])
