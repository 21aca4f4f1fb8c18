"""MMLU's questions, from DATA_DIR/mmlu or else from the Hugging Face hub."""

from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
import pandas as pd

from lib.studies.meta_icl.csv_files import csv_files, read_cells, short_name
from lib.studies.meta_icl.mmlu.subjects import CATEGORY_OF

LETTERS = ("A", "B", "C", "D")
REPOSITORY, REVISION = "cais/mmlu", "c30699e8356da336a370243923dbaf21066bb9fe"
HUB_SECONDS = 5


class Unavailable(OSError):
    """Neither the folder nor the hub has the questions."""


@dataclass(frozen=True)
class MultipleChoice:
    text: str
    options: tuple[str, ...]
    answer: str


BySubject = dict[str, list[MultipleChoice]]


@dataclass(frozen=True)
class QuestionBank:
    dev: BySubject  # five solved examples a subject
    test: BySubject
    source: str


def read_bank(folder: Path) -> QuestionBank:
    """Download only if the folder is absent or empty. A malformed folder is an error."""
    if not any(folder.glob("[!.]*")):
        return QuestionBank(_from_hub("dev"), _from_hub("test"), REPOSITORY)
    dev, test = _from_folder(folder / "dev"), _from_folder(folder / "test")
    if unpaired := sorted(dev.keys() ^ test.keys()):
        raise ValueError(f"DATA_DIR/mmlu needs a file for {unpaired[0]} in both dev/ and test/.")
    return QuestionBank(dev, test, "DATA_DIR/mmlu")


def _from_folder(folder: Path) -> BySubject:
    # The original archive names its files like anatomy_dev.csv.
    files = {name.removesuffix(f"_{folder.name}"): path for name, path in csv_files(folder).items()}
    if not files:
        raise ValueError(f"DATA_DIR/mmlu has no {folder.name}/ folder with a CSV file for each subject.")
    if unknown := [path for subject, path in files.items() if subject not in CATEGORY_OF]:
        raise ValueError(f"{short_name(unknown[0])} is not named after one of MMLU's subjects.")
    return {subject: read_questions(files[subject]) for subject in sorted(files)}


def read_questions(path: Path) -> list[MultipleChoice]:
    questions = []
    for number, cells in enumerate(read_cells(path).to_numpy().tolist(), 1):
        if len(cells) != 2 + len(LETTERS) or cells[-1].strip() not in LETTERS:
            raise ValueError(
                f"{short_name(path)}, row {number}: expected a question, four options and a letter from "
                "A to D, separated by commas. The file has no header."
            )
        questions.append(_question(cells[0], cells[1:-1], cells[-1].strip()))
    return questions


def _question(text: str, options: list[str], answer: str) -> MultipleChoice:
    text, *options = (cell.replace("\r\n", "\n").strip() for cell in (text, *options))
    return MultipleChoice(text, tuple(options), answer)


def _from_hub(split: str) -> BySubject:
    rows = pd.read_parquet(_download(f"all/{split}-00000-of-00001.parquet"))
    return {
        subject: [_question(row.question, row.choices, LETTERS[row.answer]) for row in group.itertuples()]
        for subject, group in rows.groupby("subject")
    }


def _download(file: str) -> str:
    if isinstance(kept := hub.try_to_load_from_cache(REPOSITORY, file, None, REVISION, "dataset"), str):
        return kept
    try:
        # With no network the download would retry for minutes. This request does not.
        url = hub.hf_hub_url(REPOSITORY, file, repo_type="dataset", revision=REVISION)
        hub.get_hf_file_metadata(url, timeout=HUB_SECONDS)
        return hub.hf_hub_download(REPOSITORY, file, repo_type="dataset", revision=REVISION)
    except Exception as error:  # the hub's errors share no base class
        raise Unavailable(f"the Hugging Face hub did not give {REPOSITORY}") from error
