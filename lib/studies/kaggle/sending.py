"""`make kaggle-submit`: ask, send each file once, and collect the scores."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from lib.studies.kaggle.client import Kaggle, KaggleError, NotSignedIn, Refused, Verdict
from lib.studies.kaggle.files import File
from lib.studies.kaggle.ledger import UNCONFIRMED, Ledger

POLL_SECONDS = 10
POLLS = 30
SETTLED = ("complete", "error")


def send_all(kaggle: Kaggle, ledger: Ledger, files: Sequence[File]) -> None:
    """Blends that give the same bytes are one submission."""
    files = list({(file.task.name, file.sha256): file for file in files}.values())
    try:
        _refresh(kaggle, ledger, files)
        unsent = [file for file in files if ledger.status(file) in ("unsent", UNCONFIRMED.status)]
        if unsent and _agreed(ledger, unsent, len(files)):
            _send(kaggle, ledger, unsent)
        _wait(kaggle, ledger, files)
    except Refused:
        with suppress(KaggleError):  # the files before the refusal have scores all the same
            _wait(kaggle, ledger, files)
        raise
    finally:
        _report(ledger, files)


def description_of(file: File) -> str:
    """By this Kaggle's own list shows what was sent, even if the ledger never learnt of it."""
    return f"metablend {file.sha256}"


def _agreed(ledger: Ledger, unsent: Sequence[File], total: int) -> bool:
    counts = Counter(file.task.name for file in unsent)
    listed = ", ".join(f"{name} {count}" for name, count in counts.items())
    print(f"{len(unsent)} of {total} files will be sent to Kaggle under your account: {listed}.")
    if cut_short := sum(ledger.get(file) == UNCONFIRMED for file in unsent):
        print(f"The sending of {cut_short} of them was cut short earlier, and Kaggle does not list them.")
    with suppress(EOFError):
        if input("Send them? [y/N] ").strip().lower() in ("y", "yes"):
            return True
    print("Nothing was sent.")
    return False


def _send(kaggle: Kaggle, ledger: Ledger, files: Sequence[File]) -> None:
    """The daily limit and the rules are each competition's own, so a refusal stops only its files."""
    begun = set()
    refusals: dict[str, Refused] = {}
    for number, file in enumerate(files, 1):
        if (name := file.task.name) in refusals:
            continue
        ledger.put(file, UNCONFIRMED)
        try:
            kaggle.submit(file.task, file.path, description_of(file))
        except Refused as refusal:
            ledger.discard(file)
            if isinstance(refusal, NotSignedIn):
                raise
            refusals[name] = refusal
            continue
        ledger.put(file, Verdict())
        print(f"Sent {number}/{len(files)}: {name}/{file.path.name}", flush=True)
        if name not in begun:  # Kaggle reads a file only later, and a fault would be in them all
            begun.add(name)
            _wait(kaggle, ledger, [file])
            if ledger.status(file) == "error":
                refusals[name] = Refused(f"{name}: Kaggle could not score {file.path.name}.")
    if refusals:
        raise Refused("\n".join(map(str, refusals.values())))


def _refresh(kaggle: Kaggle, ledger: Ledger, files: Sequence[File]) -> None:
    unsettled = [file for file in files if ledger.status(file) not in SETTLED]
    listed = {task: kaggle.submissions(task) for task in dict.fromkeys(file.task for file in unsettled)}
    for file in unsettled:
        if verdict := listed[file.task].get(description_of(file)):
            ledger.put(file, verdict)


def _wait(kaggle: Kaggle, ledger: Ledger, files: Sequence[File]) -> None:
    for _ in range(POLLS):
        if not (pending := [file for file in files if ledger.status(file) == "pending"]):
            return
        time.sleep(POLL_SECONDS)
        _refresh(kaggle, ledger, pending)


def _report(ledger: Ledger, files: Sequence[File]) -> None:
    for file in files:
        verdict = ledger.get(file)
        if verdict and verdict.status in SETTLED and verdict.private_score is None:
            print(f"{file.task.name}/{file.path.name} has no private score. {verdict.message}".strip())
    counts = Counter(map(ledger.status, files))
    print("Files: " + ", ".join(f"{count} {status}" for status, count in sorted(counts.items())) + ".")
    if counts["pending"]:
        print("Run this again later for the scores that are pending.")
