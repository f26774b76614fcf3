"""Asking outside services, with a deadline and a plain message when they fail."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from heatcore.io.errors import InputError

if TYPE_CHECKING:
    import requests
    from urllib3.util.retry import Retry

Answer = TypeVar("Answer")

CONNECT_S = 3.0


class ServiceError(InputError):
    """An outside service cannot be reached, or gave no usable answer."""


def address(variable: str, usual: str) -> str | None:
    """A service's address as the environment sets it; None where that turns it off."""
    url = os.environ.get(variable, usual).strip()
    return None if url.lower() in ("", "off") else url


def session() -> "requests.Session":
    import requests

    patient = requests.Session()
    for scheme in ("http://", "https://"):
        patient.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retries()))
    return patient


def retries() -> "Retry":
    """A busy server is asked again a few times; one that cannot be reached is not."""
    from urllib3.util.retry import Retry

    return Retry(
        total=3,
        connect=0,
        read=0,
        backoff_factor=0.5,
        status_forcelist=(429, 500, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )


def ask(
    service: str, url: str, request: Callable[[], Answer], within_s: float, remedy: str
) -> Answer:
    """Run a request on a thread, as no socket's time-out covers name look-ups or retries.

    Only the host of `url` is named, since the rest may hold a key.
    """
    answer: Future[Answer] = Future()

    def work() -> None:
        try:
            answer.set_result(request())
        except Exception as error:  # the clients wrap failures in many types of their own
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return answer.result(within_s)
    except Exception as error:
        host = urlsplit(url).hostname or "the address set for it"
        raise ServiceError(f"{service} at {host} {_cause(error)}; {remedy}.") from error


def _cause(error: BaseException) -> str:
    import requests

    status = getattr(getattr(error, "response", error), "status_code", None)
    if status == 429:
        return "is turning requests away for now (429)"
    if status:
        return f"answered with error {status}"
    if isinstance(error, TimeoutError) or "Read timed out" in str(error):
        return "did not answer in time"
    if isinstance(error, requests.ConnectionError):
        return "cannot be reached, so you may be offline"
    return _cause(error.__context__) if error.__context__ else "gave an answer that makes no sense"
