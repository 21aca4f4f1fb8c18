"""A model that is asked through files: prompts go into a folder, and replies are read on the next run."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from lib.llm.base import LLM
from lib.llm.chat import estimate_tokens, plain_text, split_reasoning, turns
from lib.llm.messages import RepliesAwaited, Reply, Request
from lib.llm.spec import BatchSpec
from lib.llm.wire import Completion
from lib.store import Store, atomic, digest

PROMPT_NAME = re.compile(r"[0-9a-f]{12}")


def prompt_name(request: Request) -> str:
    """Users' replies are filed under this hash, so it must never change."""
    return digest(request.system, request.prompt, float(request.temperature), request.seed)[:12]


def chat_text(request: Request) -> str:
    return plain_text(request) + "\n"


class BatchLLM(LLM):
    """The folder is the only store, so a reply that is corrected or removed there counts at once."""

    def __init__(self, spec: BatchSpec) -> None:
        super().__init__(spec, Store(), batch_size=1)
        self._folder = spec.folder.expanduser()
        self._owner = self._folder / "model.txt"
        if self._owner.exists() and (owner := _read(self._owner)) != spec.model:
            raise ValueError(
                f"{self._folder} is for the replies of {owner}, not of {spec.model}. Give each model a "
                f"folder of its own. If you only renamed the model, put its new name into {self._owner}."
            )

    @cached_property
    def identity(self) -> Any:
        return ["batch", self._spec.model, digest([[name, str(said)] for name, said in self._said.items()])]

    def close(self) -> None:
        """Forget the replies, so that the next request reads the folder again."""
        for read in ("_said", "identity"):
            vars(self).pop(read, None)

    def _prompt_tokens(self, request: Request) -> int:
        return estimate_tokens(chat_text(request))

    def _check(self, request: Request) -> None:
        if request.options or not request.chat:
            need = "log-probabilities" if request.options else "raw completions (set chat to true)"
            raise ValueError(f"The batch back end takes chat replies from files, so it cannot give {need}.")
        super()._check(request)

    def _answer(self, requests: dict[str, Request]) -> Iterator[tuple[str, Reply]]:
        unanswered = [request for request in requests.values() if prompt_name(request) not in self._said]
        awaited = self._write_prompts(unanswered)
        for key, request in requests.items():
            if said := self._said.get(prompt_name(request)):
                yield key, self._reply(request, said)
        if unanswered:
            self.close()  # the user may save the replies, and ask this same object again
            raise RepliesAwaited(self._instructions(awaited))

    def _reply(self, request: Request, said: str | Completion) -> Reply:
        if isinstance(said, Completion):
            return said.reply(request)
        text, reasoning = split_reasoning(said)
        read = self._prompt_tokens(request)
        return Reply(request.until_stop(text), reasoning, False, read, read, estimate_tokens(said), 0.0, 0.0)

    @cached_property
    def _said(self) -> dict[str, str | Completion]:
        """The replies in the folder, by their prompts' names."""
        said: dict[str, str | Completion] = {}
        sources: dict[str, Path] = {}
        for file in self._reply_files():
            for name, reply in _replies_in(file):
                if said.setdefault(name, reply) != reply:
                    raise ValueError(
                        f"The prompt {name} has two different replies, in {sources[name]} and {file}. "
                        "Move one of them out of the replies folder."
                    )
                sources[name] = file
        return said

    def _reply_files(self) -> list[Path]:
        """Hidden files and folders are editors' backups."""
        folder = self._folder / "replies"
        files = (file for file in sorted(folder.rglob("*")) if file.is_file())
        return [file for file in files if "/." not in f"/{file.relative_to(folder).as_posix()}"]

    def _write_prompts(self, requests: Iterable[Request]) -> int:
        """Add to the unanswered prompts, drop those that have a reply now, and count what is left."""
        listing, texts = self._folder / "prompts.jsonl", self._folder / "prompts"
        before = {line["custom_id"]: line for line in _json_lines(listing)} if listing.exists() else {}
        lines = {name: line for name, line in before.items() if name not in self._said}
        for request in requests:
            name = prompt_name(request)
            body = {"model": self._spec.model, "messages": turns(request), "temperature": request.temperature}
            lines[name] = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}
            if (file := texts / f"{name}.txt").exists() and _read(file).split() != chat_text(request).split():
                raise ValueError(
                    f"{file} no longer holds its prompt. If it holds the reply, move it to "
                    f"{self._folder / 'replies'}. Otherwise delete it."
                )
            _write(file, chat_text(request))
        if lines != before:
            _write(listing, "".join(json.dumps(lines[name]) + "\n" for name in sorted(lines)))
            _write(self._owner, self._spec.model + "\n")
            (self._folder / "replies").mkdir(exist_ok=True)
        for name in before.keys() - lines.keys():
            (texts / f"{name}.txt").unlink(missing_ok=True)
        return len(lines)

    def _instructions(self, awaited: int) -> str:
        folder = self._folder
        misnamed = [
            file.name for file in self._reply_files() if file.suffix != ".jsonl" and not _name_of(file)
        ]
        return (
            f"Prompts that await a reply of {self.name}: {awaited:,}. Paste each file of "
            f"{folder / 'prompts'} into a new conversation, and save the reply under the same name in "
            f"{folder / 'replies'}. Or send {folder / 'prompts.jsonl'} to a Batch API, and save its output "
            "there as a .jsonl file. Then run this again."
        ) + (f" These files are named after no prompt: {', '.join(misnamed)}." if misnamed else "")


def _replies_in(file: Path) -> Iterator[tuple[str, str | Completion]]:
    """An empty file, or a request that failed in the batch, leaves its prompt unanswered."""
    if file.suffix == ".jsonl":
        for line in _json_lines(file):
            try:
                response = line["response"] or {}
                if response.get("status_code") != 200:
                    continue
                completion = Completion.model_validate(response["body"])
            except (ValueError, LookupError, AttributeError):
                raise ValueError(
                    f"{file} is not the output of a batch of chat completions: {line['custom_id']!r} has no "
                    "response with choices. Move it out of the replies folder."
                ) from None
            if not completion.interrupted:
                yield line["custom_id"], completion
    elif (name := _name_of(file)) and (text := _read(file)):
        yield name, text


def _name_of(file: Path) -> str | None:
    name = file.name.partition(".")[0].lower()  # editors add suffixes of their own
    return name if PROMPT_NAME.fullmatch(name) else None


def _json_lines(file: Path) -> Iterator[dict[str, Any]]:
    for number, text in enumerate(_read(file).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
        except ValueError:
            line = None
        if not isinstance(line, dict) or "custom_id" not in line:
            raise ValueError(f"Line {number} of {file} is not a whole JSON object with a custom_id.")
        yield line


def _read(file: Path) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark, and any line ends."""
    return file.read_text(json.detect_encoding(file.read_bytes()), "replace").strip()


def _write(file: Path, text: str) -> None:
    with atomic(file) as scratch:
        scratch.write_text(text, "utf-8")
