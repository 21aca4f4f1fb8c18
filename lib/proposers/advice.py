"""Ask a language model for ten configurations, and draw again until it has given them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lib.ensemble.space import Config, Space
from lib.llm import LLM, PromptTooLong, Reply, Request, ask_in_groups
from lib.proposers.base import ENSEMBLE_SIZE
from lib.proposers.prompts import Prompter
from lib.proposers.replies import find_answer, reply_schema, take_rows
from lib.proposers.supports import Support
from lib.store import digest
from lib.tables.metadata import Metadata

VERSION = 1
Watcher = Callable[[Iterable[Any], str, int], Iterator[Any]]


@dataclass(frozen=True)
class Question:
    name: str
    metadata: Metadata
    supports: Sequence[Support]  # none makes it Zero-Shot
    space: Space
    seed: int


@dataclass
class Advice:
    question: Question
    configs: list[Config] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)  # for each reply
    repairs: Counter[str] = field(default_factory=Counter)

    @property
    def missing(self) -> int:
        return ENSEMBLE_SIZE - len(self.configs)

    @property
    def copied(self) -> int:
        shown = {config.identity for support in self.question.supports for config in support.configs}
        return sum(config.identity in shown for config in self.configs)

    def read(self, reply: Reply) -> None:
        found = find_answer(reply.text)
        if not reply.text.strip() and not reply.cut_short:
            # Some servers file the whole reply as reasoning. JSON that the trace goes on from is a draft.
            found = find_answer(reply.reasoning)
            found = found if found and not found[1].strip("`\n\r\t ") else None
        answer = found[0] if found else {}
        self.replies.append(reply)
        self.reasoning.append(reply.reasoning or str(answer.get("reasoning", "")))
        if found:
            self.repairs += take_rows(answer["models"], self.question.space, self.configs, ENSEMBLE_SIZE)
        else:
            self.repairs[
                "cut_short" if reply.cut_short else "broken_json" if reply.text.strip() else "empty"
            ] += 1


@dataclass(frozen=True)
class Adviser:
    llm: LLM
    prompter: Prompter = field(default_factory=Prompter)
    temperature: float = 1.0
    max_tokens: int = 1000
    max_draws: int = 5

    def request(self, question: Question, draw: int = 0, rows: int = ENSEMBLE_SIZE) -> Request:
        """Under a schema, a further draw spends tokens only on the rows that are still missing."""
        prompt = self.prompter.user(question.space, question.name, question.metadata, question.supports)
        return Request(
            prompt,
            system=self.prompter.system(question.space),
            max_tokens=self.max_tokens,
            temperature=self.temperature,
            # With one random stream for all prompts, tasks would get alike replies for no reason.
            seed=int(digest(prompt, question.seed, draw), 16) % 2**31,
            schema=reply_schema(question.space, rows, self.prompter.reasoning_characters),
        )

    def within_context(self, question: Question) -> Question:
        """The question with as many of its supports as fit, taken in order."""
        kept: list[Support] = []
        for support in question.supports:
            if self.llm.fits(self.request(replace(question, supports=[*kept, support]))):
                kept.append(support)
        fitted = replace(question, supports=kept)
        if (question.supports and not kept) or not self.llm.fits(self.request(fitted)):
            raise PromptTooLong(
                f"{self.llm.name} has no room for the shortest prompt of {question.name} and a reply of "
                f"{self.max_tokens} tokens. Lower max_tokens, or use a model with a longer context."
            )
        return fitted

    def advise(self, questions: Sequence[Question], watch: Watcher | None = None) -> list[Advice]:
        """Advice that is still `missing` rows after `max_draws` has failed."""
        advice = [Advice(question) for question in questions]

        def ask(draw: int) -> None:
            # One that still awaits an earlier reply from a batch is not asked again.
            if not (unfinished := [each for each in advice if each.missing and len(each.replies) == draw]):
                return
            replies = self.llm.stream(
                [self.request(each.question, draw, each.missing) for each in unfinished]
            )
            for position, reply in watch(replies, f"draw {draw + 1}", len(unfinished)) if watch else replies:
                unfinished[position].read(reply)

        ask_in_groups(ask, range(self.max_draws))
        return advice
