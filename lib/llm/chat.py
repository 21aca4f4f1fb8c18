"""Chat models' conventions: the messages of a request, and the reasoning trace of a reply."""

import json
import re

from lib.llm.messages import Request

OPEN, CLOSE = "<think>", "</think>"


def turns(request: Request, system_role: bool = True) -> list[dict[str, str]]:
    """For a model with no system role, such as Gemma 2, the system's text opens the user's message."""
    if request.system is None or not system_role:
        return [{"role": "user", "content": plain_text(request)}]
    return [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]


def plain_text(request: Request) -> str:
    return request.prompt if request.system is None else f"{request.system}\n\n{request.prompt}"


def split_reasoning(content: str) -> tuple[str, str]:
    """Return (answer, reasoning). Some templates write the opening tag, so the reply may lack it."""
    thought, closed, answer = content.rpartition(CLOSE)
    if closed and not _is_json(content):
        return answer.strip(), thought.strip().removeprefix(OPEN).strip()
    if content.lstrip().startswith(OPEN):  # cut short while thinking: any JSON in it is a draft
        return "", content.strip().removeprefix(OPEN).strip()
    return content, ""


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def estimate_tokens(text: str) -> int:
    """An overestimate, since many models spend a token on each digit."""
    return len(re.findall(r" ?[A-Za-z]{1,4}|.", text, re.DOTALL))
