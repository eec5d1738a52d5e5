"""Runs RAGAS. The figures are from the result object that evaluate() returns."""

import json
import math
from typing import Any

from figures import Metric, Reading, Refusal, expect, require
from langchain_core.outputs import Generation, LLMResult
from ragas import EvaluationDataset, RunConfig, evaluate, metrics
from ragas.embeddings import BaseRagasEmbeddings
from ragas.llms import BaseRagasLLM
from ragas.utils import safe_nanmean

WRONG, HALF, BROKEN = "MARK-WRONG", "MARK-HALF", "MARK-BROKEN"
RIGHT = 'Returns are free, "always",\nand simple.'


class Judge(BaseRagasLLM):
    """Goes by markers in the answer, and replies in the schema that the prompt names."""

    def reply(self, prompt: str) -> dict[str, Any]:
        if BROKEN in prompt:
            raise RuntimeError("The judge is down.")
        markers = " ".join(marker for marker in (WRONG, HALF) if marker in prompt)
        verdicts = [int(not markers), int(WRONG not in markers), int(WRONG not in markers)]
        said = {"statement": "A statement.", "reason": "It is scripted."}
        replies: dict[str, dict[str, Any]] = {
            "StatementGeneratorOutput": {"statements": [f"A statement. {markers}"] * len(verdicts)},
            "NLIStatementOutput": {"statements": [{**said, "verdict": each} for each in verdicts]},
            "ContextRecallClassifications": {"classifications": [{**said, "attributed": each} for each in verdicts]},
            "Verification": {"reason": "It is scripted.", "verdict": int(WRONG not in markers)},
            "ResponseRelevanceOutput": {"question": f"Can I return it? {markers}", "noncommittal": 0},
            "AspectCriticOutput": {"reason": "It is scripted.", "verdict": int(WRONG in markers)},
        }
        (reply,) = (reply for schema, reply in replies.items() if f'"title": "{schema}"' in prompt)
        return reply

    def generate_text(self, prompt: Any, n: int = 1, **_: Any) -> Any:
        return LLMResult(generations=[[Generation(text=json.dumps(self.reply(prompt.to_string())))] * n])

    async def agenerate_text(self, prompt: Any, n: int = 1, **_: Any) -> Any:
        return self.generate_text(prompt, n)

    def is_finished(self, response: Any) -> bool:
        return True


class Embeddings(BaseRagasEmbeddings):
    def embed_query(self, text: str) -> list[float]:
        return [1.0, 3.0 if WRONG in text else 0.5 if HALF in text else 0.0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    async def aembed_query(self, text: str) -> list[float]:
        return self.embed_query(text)

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.embed_documents(texts)


def score(answers: list[str], using: list[Any]) -> Any:
    samples = [
        {
            "user_input": f"Can I return order {number}?",
            "response": answer,
            "reference": answer,
            "retrieved_contexts": ["Returns are free for 30 days.", "It's two days to ship."],
            "retrieved_context_ids": ["returns", "shipping"],
            "reference_context_ids": ["returns", "refunds", "exchanges"],
        }
        for number, answer in enumerate(answers)
    ]
    return evaluate(
        EvaluationDataset.from_list(samples),
        using,
        llm=Judge(),
        embeddings=Embeddings(),
        run_config=RunConfig(max_retries=1, max_wait=0),
        show_progress=False,
    )


def figure(result: Any, column: str) -> Metric:
    missing = sum(math.isnan(each) for each in result[column])
    return Metric(float(safe_nanmean(result[column])), len(result[column]) - missing, missing)


def save(name: str, result: Any) -> None:
    """Save a result in each way that pandas offers and rollcall reads."""
    figures = {column: figure(result, column) for column in result.scores[0]}
    table = result.to_pandas()
    table.to_csv(f"{name}.csv", index=False)
    table.to_csv(f"{name}-indexed.csv")
    table.to_json(f"{name}-columns.json")
    table.to_json(f"{name}-records.json", orient="records")
    table.to_json(f"{name}.jsonl", orient="records", lines=True)
    for ending in (".csv", "-indexed.csv", "-columns.json", "-records.json", ".jsonl"):
        expect(Reading(name + ending, name + ending, "ragas", figures))


def usual() -> list[Any]:
    return [metrics.Faithfulness(), metrics.AnswerRelevancy(), metrics.ContextRecall(), metrics.ContextPrecision()]


def main() -> None:
    good = score([RIGHT, RIGHT, RIGHT, HALF], usual())
    save("good", good)

    critic = metrics.AspectCritic(name="hallucination", definition="Does the answer make something up?")
    bad = score([WRONG, WRONG, WRONG, RIGHT, BROKEN], [*usual(), critic])
    require(figure(bad, "faithfulness").unscored > 0, "it leaves a row empty when its judge fails")
    save("bad", bad)

    # Two columns measure recall, and the better one comes first. It must not hide the worse.
    twice = score([RIGHT, RIGHT], [metrics.ContextRecall(), metrics.IDBasedContextRecall()])
    require(twice["id_based_context_recall"] < twice["context_recall"], "the two measures of recall differ")
    twice.to_pandas().to_csv("twice.csv", index=False)
    expect(Reading("twice", "twice.csv", "ragas", {"context_recall": figure(twice, "id_based_context_recall")}))

    good.to_pandas().to_parquet("good.parquet")
    expect(Refusal("parquet", "good.parquet", ["csv"]))


if __name__ == "__main__":
    main()
