"""Kaggle's official client, with its ways of failing turned into one error."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import requests

from lib.studies.suites import Task

PAGE_SIZE = 200
TRIES = 5  # of a request that only reads
CREDENTIALS = (
    "Make a token at https://www.kaggle.com/settings/api and put it in KAGGLE_API_TOKEN, "
    "or run `kaggle auth login`."
)


class KaggleError(RuntimeError):
    """A request failed, and Kaggle may or may not have acted on it."""


class Refused(KaggleError):
    """Kaggle did not do what was asked."""


class RulesNotAccepted(Refused):
    pass


@dataclass(frozen=True)
class Verdict:
    """What Kaggle says of a submission."""

    status: str = "pending"  # or "complete", or "error"
    public_score: float | None = None
    private_score: float | None = None
    message: str = ""


class Kaggle:
    """It signs in at the first request."""

    def sign_in(self) -> None:
        _ = self._api

    def download(self, task: Task, folder: Path) -> Path:
        """The competition's archive. The client continues a partial one that it finds in `folder`."""
        with _explained(task):
            self._api.competition_download_files(task.source, str(folder))
        return folder / f"{task.source}.zip"

    def leaderboard(self, task: Task) -> list[float]:
        """The private scores, best first. The client's download of a leaderboard gives the public ones."""
        from kagglesdk.competitions.types.competition_api_service import ApiGetLeaderboardRequest

        teams = self._pages(task, "get_leaderboard", ApiGetLeaderboardRequest())
        return [float(team.score) for team in teams if team.score]

    def submissions(self, task: Task) -> dict[str, Verdict]:
        """This account's submissions, by their description."""
        from kagglesdk.competitions.types.competition_api_service import ApiListSubmissionsRequest

        return {
            each.description: Verdict(
                each.status.name.lower(),
                float(each.public_score) if each.public_score else None,
                float(each.private_score) if each.private_score else None,
                each.error_description,
            )
            for each in self._pages(task, "list_submissions", ApiListSubmissionsRequest())
        }

    def submit(self, task: Task, file: Path, description: str) -> None:
        """Never tried again here: a request whose answer was lost may have counted."""
        with _explained(task):
            answer = self._api.competition_submit(str(file), description, task.source, quiet=True)
        if not answer.ref:  # a failed upload comes back as a message
            raise Refused(f"{task.name}: Kaggle did not take {file.name}: {answer.message}")

    def _pages(self, task: Task, method: str, request: Any) -> list[Any]:
        """The client's own methods return one page, and keep the next one's token to themselves."""
        request.competition_name, request.page_size = task.source, PAGE_SIZE
        rows = []
        with _explained(task), self._api.build_kaggle_client() as client:
            ask = self._api.with_retry(getattr(client.competitions.competition_api_client, method), TRIES)
            while True:
                page = ask(request)
                rows += page.submissions
                if not page.next_page_token:
                    return rows
                request.page_token = page.next_page_token

    @cached_property
    def _api(self) -> Any:
        # Importing the package signs in too, and each failure prints a page of advice.
        with contextlib.redirect_stdout(io.StringIO()), _explained():
            from kaggle.api.kaggle_api_extended import KaggleApi

            api = KaggleApi()
            try:
                api.authenticate()
            except SystemExit:
                raise Refused(f"No valid Kaggle credentials were found. {CREDENTIALS}") from None
        return api


@contextlib.contextmanager
def _explained(task: Task | None = None) -> Iterator[None]:
    about = f"{task.name}: " if task else ""
    try:
        yield
    except requests.HTTPError as error:
        status, message = _status_and_message(error.response)
        said = f"{about}Kaggle answered {status} ({message})."
        if status == 401:
            raise Refused(f"{said} It does not know these credentials. {CREDENTIALS}") from None
        if status == 403 and task:
            rules = f"https://www.kaggle.com/competitions/{task.source}/rules"
            raise RulesNotAccepted(f"{said} Accept the rules, if you have not, at {rules}") from None
        raise (Refused if status < 500 else KaggleError)(said) from None
    except requests.RequestException as error:  # its text may hold a signed address
        raise KaggleError(f"{about}The connection to Kaggle failed ({type(error).__name__}).") from None


def _status_and_message(response: Any) -> tuple[int, str]:
    """Kaggle may report an error in the body of an answer whose own status is 200."""
    try:
        body = response.json()
    except ValueError:
        body = {}
    body = body["error"] if isinstance(body.get("error"), dict) else body
    return body.get("code", response.status_code), body.get("message", response.reason)
