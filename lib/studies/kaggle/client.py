"""Kaggle's official client, with its ways of failing turned into one error."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import requests
from requests.adapters import HTTPAdapter

from lib.llm.quoting import quote
from lib.studies.suites import Task

PAGE_SIZE = 200
TRIES = 5  # of a request that only reads
RETRY_SECONDS = 2  # before the second try; each further wait is twice as long
SILENT_SECONDS = 120  # a connection that says nothing for so long has failed
CREDENTIALS = (
    "Make a token at https://www.kaggle.com/settings/api and put it in KAGGLE_API_TOKEN, "
    "or run `kaggle auth login`."
)


class KaggleError(RuntimeError):
    """A request failed, and Kaggle may or may not have acted on it."""


class Refused(KaggleError):
    """Kaggle did not do what was asked."""


class NotSignedIn(Refused):
    pass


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
            _retried(partial(self._api.competition_download_files, task.source, str(folder)))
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
                quote(each.error_description) if each.error_description else "",
            )
            for each in self._pages(task, "list_submissions", ApiListSubmissionsRequest())
        }

    def submit(self, task: Task, file: Path, description: str) -> None:
        """Never tried again here: a request whose answer was lost may have counted."""
        with _explained(task):
            answer = self._api.competition_submit(str(file), description, task.source, quiet=True)
        if not answer.ref:  # a failed upload comes back as a message
            raise Refused(f"{task.name}: Kaggle did not take {file.name}: {quote(answer.message)}")

    def _pages(self, task: Task, method: str, request: Any) -> list[Any]:
        """The client's own methods return one page, and keep the next one's token to themselves."""
        request.competition_name, request.page_size = task.source, PAGE_SIZE
        rows = []
        with _explained(task), self._api.build_kaggle_client() as client:
            ask = self._api.with_retry(getattr(client.competitions.competition_api_client, method), TRIES)
            while True:
                page = _retried(partial(ask, request))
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
                raise NotSignedIn(f"No valid Kaggle credentials were found. {CREDENTIALS}") from None
        return api


def _retried(read: Callable[[], Any]) -> Any:
    """The client itself tries again after 429 or a lost connection, but not after 5xx or a time-out."""
    for attempt in range(TRIES - 1):
        try:
            return read()
        except (requests.HTTPError, requests.ReadTimeout) as error:
            if isinstance(error, requests.HTTPError) and _status_and_message(error.response)[0] < 500:
                raise
        time.sleep(RETRY_SECONDS * 2**attempt)
    return read()


def _send_in_time(
    adapter: HTTPAdapter, request: Any, send: Any = HTTPAdapter.send, timeout: Any = None, **settings: Any
) -> Any:
    return send(adapter, request, timeout=timeout or SILENT_SECONDS, **settings)


@contextlib.contextmanager
def _explained(task: Task | None = None) -> Iterator[None]:
    about = f"{task.name}: " if task else ""
    try:
        # The client has no setting for a time-out, and makes a new session for each call and upload.
        with patch.object(HTTPAdapter, "send", _send_in_time):
            yield
    except requests.HTTPError as error:
        status, message = _status_and_message(error.response)
        said = f"{about}Kaggle answered {status} ({message})."
        if status == 401:
            raise NotSignedIn(f"{said} It does not know these credentials. {CREDENTIALS}") from None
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
    key = response.request.headers.get("Authorization", "").partition(" ")[2]
    return body.get("code", response.status_code), quote(str(body.get("message", response.reason)), key)
