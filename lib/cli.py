"""The `metablend` command. It imports no library until its arguments are parsed, so that help is instant."""

import argparse
import gc
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from lib.process import LESS_MEMORY, LeanLearners, collector_paused, leave_a_watcher, tune_for_prediction
from lib.tables.errors import InputError, printable

TRAINING = ("fit", "recommend")  # the other commands use a saved model


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def parser() -> Parser:
    top = Parser(prog="metablend", description="Fit a blend of models to a table, and predict with it.")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Parser:
        return commands.add_parser(
            name, help=purpose, description=purpose.capitalize() + ".", allow_abbrev=False
        )

    fit = command("fit", "train a model on a labelled table")
    _training_table(fit)
    fit.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="the file to write, such as model.mb"
    )
    fit.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="spend up to this long; with --effort, only a cap"
    )
    fit.add_argument(
        "--effort", choices=("fast", "good", "best"), help="seconds (the default), about a minute, or minutes"
    )
    fit.add_argument("--folds", type=int, default=5, metavar="N", help="default 5; large tables run fewer")
    fit.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    fit.add_argument("--quiet", action="store_true", help="show no progress bar")
    _language_model(fit).add_argument("--configs", type=Path, metavar="FILE", help="a saved or pasted reply")
    fit.add_argument("--no-portfolio", action="store_true", help="fit the language model's proposals alone")

    predict = command("predict", "predict each row of a table")
    predict.add_argument("model", type=Path)
    predict.add_argument("table", type=Path)
    predict.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a .csv, .tsv or .parquet file, or - for standard output",
    )
    predict.add_argument("--proba", action="store_true", help="give each class's probability")
    predict.add_argument(
        "--id", action="append", default=[], metavar="COLUMN", help="copy this column to the output"
    )

    predict.add_argument(
        "--interval", type=float, metavar="LEVEL", help="add a low and a high end, as for 0.9"
    )
    predict.add_argument(
        "--explain", type=_positive, default=0, metavar="N", help="add each row's N largest contributions"
    )

    score = command("score", "score a model on labelled rows")
    score.add_argument("model", type=Path)
    score.add_argument("table", type=Path)
    score.add_argument(
        "--by", metavar="COLUMN", help="also score each of its values, or each band of its numbers"
    )

    show = command("show", "say what a model holds")
    show.add_argument("model", type=Path)

    recommend = command("recommend", "ask a language model which configurations suit a table")
    _training_table(recommend)
    recommend.add_argument(
        "--out", type=Path, metavar="FILE", help="also save the prompt, or the advice for --configs"
    )
    _language_model(recommend).add_argument(
        "--prompt-only", action="store_true", help="print the prompt for a chat window, and send nothing"
    )

    report = command("report", "describe a model on one web page")
    report.add_argument("model", type=Path)
    report.add_argument("--out", type=Path, required=True, metavar="FILE", help="such as report.html")
    report.add_argument(
        "--table", type=Path, help="labelled rows not trained on, to score and for importance"
    )

    for each in (score, report):
        each.add_argument("--target", metavar="COLUMN", help="default: its name in training")
        each.add_argument("--weight", metavar="COLUMN", help="each row's weight")
    for each in (fit, score, show):
        each.add_argument(
            "--json", action="store_true", help="print one JSON object, and all else to standard error"
        )
    for each in (fit, predict, score):
        each.add_argument("--threads", type=_positive, metavar="N", help="default: every core")
    for each in (fit, predict, score, recommend, report):
        each.add_argument("--encoding", default="utf-8", help="of a text file, such as cp1252")
        each.add_argument(
            "--decimal", choices=(".", ","), metavar="SEPARATOR", help="'.' or ',', where 1,200 is in doubt"
        )
        each.add_argument("--sheet", help="of a workbook")
    return top


def _training_table(command: Parser) -> None:
    add = command.add_argument
    add("table", type=Path, help="a CSV, TSV, Parquet or Excel file")
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("--task", choices=("regression", "classification", "binary", "multiclass"), help="default: guessed")
    add(
        "--metric",
        help="rmse, rmsle, mae, r2, poisson, tweedie or quantile:LEVEL; "
        "auc, nll, accuracy, f1, average_precision, balanced_accuracy or f1_macro",
    )
    add(
        "--positive",
        metavar="LABEL",
        help="the class that f1 or average_precision scores; default: 1, true, yes, or the rarer",
    )
    add("--drop", action="extend", nargs="+", default=[], metavar="COLUMN", help="columns not to learn from")
    add("--drop-unlabelled", action="store_true", help="leave out rows whose target is blank")
    add("--weight", metavar="COLUMN", help="each row's weight")
    split = command.add_mutually_exclusive_group()
    split.add_argument("--group", metavar="COLUMN", help="keep each group's rows in one fold")
    split.add_argument("--time", metavar="COLUMN", help="score only on rows later than those trained on")
    split.add_argument("--fold", metavar="COLUMN", help="each row's fold, for folds of your own")
    add("--seed", type=int, default=0, metavar="N")
    add("--cache", type=Path, metavar="FOLDER", help="keep fits and replies here, for later runs")


def _language_model(command: Parser) -> argparse._MutuallyExclusiveGroup:
    """Returns the group in which --llm's alternatives go."""
    add = command.add_argument
    add("--base-url", metavar="URL", help="of the OpenAI-compatible server that runs --llm")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds the server's key")
    add("--zero-shot", action="store_true", help="show the language model no past tasks")
    add(
        "--max-tokens",
        type=_positive,
        default=2000,
        metavar="N",
        help="of a reply; default 2000, and 16000 or more for a hosted service",
    )
    add("--context-tokens", type=_positive, metavar="N", help="the server's room for a prompt and its reply")
    add("--no-schema", action="store_true", help="for a server that takes no JSON schema")
    source = command.add_mutually_exclusive_group()
    source.add_argument(
        "--llm",
        metavar="MODEL",
        help="SERVICE:MODEL (openai, anthropic, gemini, deepseek, openrouter or ollama), a Hugging Face name "
        "or folder, or a model at --base-url",
    )
    return source


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(text)


def parse(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    top = parser()
    given = top.parse_args(arguments, argparse.Namespace(started=time.monotonic(), llm=None, base_url=None))
    if given.base_url and not given.llm:
        top.error("--base-url needs --llm, the server's name for its model")
    return given


def run(given: argparse.Namespace) -> int:
    """Carry out a parsed command, and return its exit status."""
    try:
        with collector_paused():
            trains = given.command in TRAINING
            commands = import_module("lib.automl.commands" if trains else "lib.automl.model_commands")
        getattr(commands, given.command)(given)
    except BrokenPipeError:  # whoever read the predictions has seen enough
        return 141
    except (InputError, OSError) as error:
        print(f"metablend: {printable(str(error))}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"metablend: The memory ran out. {LESS_MEMORY}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        again = " Run the same command to go on from the fits that were finished." * (given.command == "fit")
        print(f"\nmetablend: Interrupted.{again}", file=sys.stderr)
        return 130
    return 0


def main() -> NoReturn:
    """The whole of a process, which lets it take short cuts that a library must not."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed before the start
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    given = parse()
    if hasattr(os, "fork"):
        leave_a_watcher()
    sys.meta_path.insert(0, LeanLearners())
    if given.command not in TRAINING:
        tune_for_prediction()
    gc.set_threshold(50_000)  # for the imports that come later
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(given)
    with suppress(BrokenPipeError):
        sys.stderr.flush()
        sys.stdout.flush()
    os._exit(status)  # every file is closed, and unloading the libraries one by one takes long


if __name__ == "__main__":
    main()
