"""Getting one of Ultralytics' published models."""

from http import HTTPStatus
from pathlib import Path
from types import ModuleType

import requests
from redis.backoff import ExponentialBackoff
from redis.retry import Retry
from urllib3.exceptions import MaxRetryError

from maf_core import InputError
from reid_pipeline.detection.names import Unreachable

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
RETRIES = 4
PAUSES = ExponentialBackoff(cap=16, base=1)  # 30 s in all, about as long as GitHub's bursts of errors last
SMALLEST_BYTES = 100_000  # anything less is an error page


def download(downloads: ModuleType, target: Path) -> None:
    """Fetches the model that has the target's name, with Ultralytics' `downloads` module.

    Ultralytics' own retries are off while it is told that it is offline, which is what keeps it from calling home.
    """
    problem = f"detector.model: {target.name} could not be downloaded"

    def attempt() -> None:
        try:
            url = f"{RELEASE}/{target.name}"
            downloads.safe_download(url, target, unzip=False, retry=0, min_bytes=SMALLEST_BYTES, progress=False)
        except ConnectionError as error:
            if _is_lasting(error.__cause__):
                raise Unreachable(f"{problem}; copy it here and give its path") from None
            raise

    try:
        Retry(PAUSES, RETRIES, (ConnectionError,)).call_with_retry(attempt, lambda error: None)
    except ConnectionError:
        raise InputError(f"{problem}, as its server keeps failing; try again, or give the path of a copy") from None


def _is_lasting(cause: BaseException | None) -> bool:
    """Returns whether no connection could be made or the request was turned down, unlike a busy or broken answer."""
    if isinstance(cause, requests.HTTPError) and cause.response is not None:
        status = cause.response.status_code
        return status < 500 and status not in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    return isinstance(cause, requests.ConnectionError) and isinstance(cause.args[0], MaxRetryError)
