"""What has been sent to Kaggle: a small record for each file, named by the hash of its bytes."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from lib.store import write_json
from lib.studies.kaggle.client import Verdict
from lib.studies.kaggle.files import File

# Written before an upload, so that one which is cut short leaves a trace.
UNCONFIRMED = Verdict("unconfirmed")


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def get(self, file: File) -> Verdict | None:
        try:
            return Verdict(**json.loads(self._path(file).read_text("utf-8")))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):  # damaged, so only Kaggle's own list can tell
            return UNCONFIRMED

    def status(self, file: File) -> str:
        return verdict.status if (verdict := self.get(file)) else "unsent"

    def put(self, file: File, verdict: Verdict) -> None:
        write_json(self._path(file), asdict(verdict))

    def discard(self, file: File) -> None:
        self._path(file).unlink()

    def _path(self, file: File) -> Path:
        return self.folder / file.task.source / f"{file.sha256}.json"
