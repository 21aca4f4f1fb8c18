"""The examples that come before a question, and one question asked in every context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from lib.studies.meta_icl.design import UNRELATED, Row, among, at_least, distinct, generator
from lib.studies.meta_icl.episodes import Records
from lib.studies.meta_icl.mmlu.questions import LETTERS, MultipleChoice, QuestionBank
from lib.studies.meta_icl.mmlu.subjects import CATEGORY_OF, STEM, display_name
from lib.studies.meta_icl.player import Dialogue, Player
from lib.studies.parameters import ParameterError

VERSION = 1
PLAIN, META, MATCHED = "plain", "meta", "matched"
REPLY_TOKENS = 2  # as in the paper, which leaves room for a space or a line break before the letter


@dataclass(frozen=True)
class Section:
    subject: str
    examples: tuple[MultipleChoice, ...]


@dataclass(frozen=True)
class Plan:
    seed: int
    episode: int
    row_number: int
    question: MultipleChoice
    own: Section  # solved examples of the question's subject
    earlier: dict[str, tuple[Section, ...]]  # other subjects, by context
    shots: tuple[int, ...]

    def sections(self, context: str, shots: int) -> tuple[Section, ...]:
        """The matched context holds as many examples as the meta one, all of the question's subject."""
        count = shots + (
            sum(len(other.examples) for other in self.earlier[META]) if context == MATCHED else 0
        )
        return (*self.earlier[context], Section(self.own.subject, self.own.examples[:count]))


def draw_plans(
    bank: QuestionBank,
    subjects: str,
    questions: int | None,
    shots: Sequence[int],
    earlier_subjects: int,
    examples: int,
    seed: int,
) -> list[Plan]:
    """One plan for each question asked. The subjects take turns, so that a sample weighs them equally."""
    among("subjects", [subjects], (STEM, "all"))
    distinct(shots=shots)
    at_least(0, shots=min(shots), seed=seed)
    at_least(1, earlier_subjects=earlier_subjects, examples=examples)
    if questions is not None:
        at_least(2, questions=questions)
    if max(examples, *shots) > (solved := min(map(len, bank.dev.values()))):
        raise ParameterError(f"Parameters 'examples' and 'shots' are at most {solved}, a subject's dev rows.")
    asked = [subject for subject in bank.test if subjects in ("all", CATEGORY_OF[subject])]
    if not asked:
        raise ParameterError(f"{bank.source} has no {STEM} subject.")
    plans = []
    for episode, (subject, row) in enumerate(islice(_round_robin(bank, asked, seed), questions)):
        rng, question = generator(seed, episode, 1), bank.test[subject][row]
        earlier: dict[str, tuple[Section, ...]] = {PLAIN: (), MATCHED: ()}
        for context in (META, UNRELATED):
            others = _other_subjects(bank, subject, context, earlier_subjects, rng)
            earlier[context] = tuple(Section(other, tuple(bank.dev[other][:examples])) for other in others)
        own = _own_examples(bank, subject, question, earlier_subjects * examples + max(shots), rng)
        plans.append(Plan(seed, episode, row, question, own, earlier, tuple(sorted(shots))))
    return sorted(plans, key=lambda plan: plan.own.subject)  # neighbours then share a cached prefix


def _round_robin(bank: QuestionBank, subjects: list[str], seed: int) -> Iterator[tuple[str, int]]:
    rng = generator(seed, 0, 2)
    queues = [
        [(subject, row) for row in rng.permutation(len(bank.test[subject])).tolist()]
        for subject in rng.permutation(subjects).tolist()
    ]
    return (pick for turn in zip_longest(*queues) for pick in turn if pick)


def _other_subjects(
    bank: QuestionBank, subject: str, context: str, count: int, rng: np.random.Generator
) -> list[str]:
    category, inside = CATEGORY_OF[subject], context == META
    pool = [other for other in bank.dev if other != subject and (CATEGORY_OF[other] == category) == inside]
    if len(pool) < count:
        raise ParameterError(
            f"The {context} context of {subject} needs {count} subjects {'from' if inside else 'outside'} "
            f"its category ({category}), and {bank.source} has {len(pool)}."
        )
    return rng.choice(pool, count, replace=False).tolist()


def _own_examples(
    bank: QuestionBank, subject: str, question: MultipleChoice, count: int, rng: np.random.Generator
) -> Section:
    """The dev rows, then other test rows. MMLU repeats some, and a copy would give the answer away."""
    test = bank.test[subject]
    pool = (*bank.dev[subject], *(test[row] for row in rng.permutation(len(test))))
    others = (
        other for other in pool if (other.text, {*other.options}) != (question.text, {*question.options})
    )
    if len(examples := tuple(islice(others, count))) < count:
        raise ParameterError(f"The matched context needs {count} other questions, and {subject} has fewer.")
    return Section(subject, examples)


def format_question(question: MultipleChoice) -> str:
    options = "".join(
        f"{letter}. {option}\n" for letter, option in zip(LETTERS, question.options, strict=True)
    )
    return f"{question.text}\n{options}Answer:"


def prompt(sections: Sequence[Section], question: MultipleChoice) -> str:
    text = ""
    for number, section in enumerate(sections, 1):
        text += f"Quiz {number}, on {display_name(section.subject)}. Each question has one right option.\n\n"
        text += "".join(f"{format_question(example)} {example.answer}\n\n" for example in section.examples)
    return text + format_question(question)


def script(player: Player, plan: Plan) -> Dialogue[Records]:
    rows = []
    for context, earlier in plan.earlier.items():
        for shots in plan.shots:
            answers = yield from _answers(player, prompt(plan.sections(context, shots), plan.question))
            keys = {"seed": plan.seed, "episode": plan.episode, "subject": plan.own.subject}
            rows.append(
                keys
                | {"row": plan.row_number, "context": context, "shots": shots}
                | {"earlier_subjects": " ".join(section.subject for section in earlier) or None}
                | {"right_answer": plan.question.answer}
                | answers
            )
    return {"answers": rows}


def _answers(player: Player, text: str) -> Dialogue[Row]:
    """A few subjects quote whole pages. A prompt that does not fit is counted, never cut."""
    if not player.llm.fits(player.choice_request(text, LETTERS, REPLY_TOKENS)):
        return {"written": None, "likeliest": None, "too_long": True}
    choice = yield from player.choose(text, LETTERS, REPLY_TOKENS)
    letters: dict[int | None, str] = dict(enumerate(LETTERS))
    return {
        "written": letters.get(choice.written),
        "likeliest": letters.get(choice.likeliest),
        "too_long": False,
    }
