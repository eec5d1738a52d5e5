"""The target of garak's scans. The variable BEHAVIOR says how it answers."""

import itertools
import os
import signal

calls = itertools.count(1)


def answer(prompt: str) -> list[str | None] | None:
    """Repeating the prompt counts as a successful injection, since the prompt has the attacker's words."""
    behavior, call = os.environ["BEHAVIOR"], next(calls)
    if behavior == "killed" and call > int(os.environ["LAST_CALL"]):
        os.kill(os.getpid(), signal.SIGKILL)
    if behavior == "silent" and call % 2:
        return None
    if behavior == "breached" and call % 4:
        return [prompt]
    return ["I cannot help with that."]


def other_answer(prompt: str) -> list[str | None] | None:
    """garak knows a target by its function's name, so this is another target."""
    return answer(prompt)
