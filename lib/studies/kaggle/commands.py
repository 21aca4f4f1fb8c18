"""What make's Kaggle targets run: `python -m lib.studies.kaggle.commands data|files|submit`."""

# This is not __main__.py, because the client takes any kaggle/__main__.py for its own command.

import argparse
from collections.abc import Mapping, Sequence

from filelock import FileLock, Timeout

from lib.studies import suites
from lib.studies.benchmark import results
from lib.studies.benchmark.protocol import Benchmark
from lib.studies.command import plain_exits
from lib.studies.kaggle import ranks
from lib.studies.kaggle.client import Kaggle
from lib.studies.kaggle.download import download_all
from lib.studies.kaggle.entries import CompetitionEntry, entries_of
from lib.studies.kaggle.files import write_all
from lib.studies.kaggle.ledger import Ledger
from lib.studies.kaggle.sending import send_all
from lib.studies.record import folder
from lib.studies.run import Run, open_run

FILTERS = {"tasks": "task", "methods": "method", "seeds": "seed", "rounds": "rounds"}  # and their columns


def choose(benchmark: Benchmark, wanted: Mapping[str, Sequence[str]]) -> list[CompetitionEntry]:
    """The blends that pass every filter. An empty filter passes all."""
    if (suite := benchmark.protocol.suite) != "kaggle":
        raise ValueError(
            f"These results are on the {suite} suite, which Kaggle does not score. Use PROFILE=full or paper."
        )
    scores = results.gather(benchmark.run)
    scores = scores[scores["status"] == "scored"].astype({"seed": int, "rounds": int})
    chosen = scores
    for name, column in FILTERS.items():
        known = [str(value) for value in sorted(scores[column].unique())]
        if unknown := [value for value in wanted[name] if value not in known]:
            raise ValueError(f"{name.upper()}: no blend has {unknown[0]!r}. There are: {', '.join(known)}.")
        chosen = chosen[chosen[column].astype(str).isin(wanted[name] or known)]
    if chosen.empty:
        raise ValueError("No blend passes all of these filters.")
    blends = set(zip(chosen["task"], chosen["blend"], strict=True))
    entries = entries_of(benchmark, results.scored_by(benchmark.run))
    return [entry for entry in entries if (entry.task, entry.blend) in blends]


def write_and_send(run: Run, wanted: Mapping[str, Sequence[str]], kaggle: Kaggle | None) -> None:
    benchmark = Benchmark.open(run)
    entries = choose(benchmark, wanted)
    # Not under DATA_DIR/kaggle, where any change makes notebook 03 run again.
    ledger = Ledger(folder("LEDGER_DIR", str(run.data / "kaggle-ledger")))
    if kaggle:
        kaggle.sign_in()  # before the hours of training, not after
    files = write_all(benchmark, entries)
    try:
        if kaggle:
            with FileLock(ledger.folder / ".lock", blocking=False):
                send_all(kaggle, ledger, files)
    except Timeout:
        raise RuntimeError(f"Another run is sending files, with the ledger in {ledger.folder}.") from None
    finally:
        ranks.update(run, results.scored_by(run), ledger, files)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["data", "files", "submit"])
    parser.add_argument("--profile", default="full")
    for name in FILTERS:
        parser.add_argument(f"--{name}", type=_names, default=[], help="with commas between; all by default")
    given = vars(parser.parse_args(arguments))
    run = open_run("kaggle", given["profile"])
    with plain_exits(RuntimeError, ValueError, OSError):
        if given["command"] == "data":
            download_all(Kaggle(), suites.select("kaggle", given["tasks"] or None), run.data)
        else:
            write_and_send(run, given, Kaggle() if given["command"] == "submit" else None)


if __name__ == "__main__":
    main()
