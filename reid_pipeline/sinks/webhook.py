"""A POST of each message."""

import hmac
import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from itertools import islice
from urllib.parse import unquote_to_bytes

import httpx

from maf_core import InputError
from reid_pipeline.addresses import expand
from reid_pipeline.config.sinks import SinkConfig
from reid_pipeline.results.activity import Message
from reid_pipeline.sinks.protocol import SinkAway, split_address, trusting


class Webhook:
    """It uses a bare transport, since a client would log the URL and take proxies from the environment."""

    def __init__(self, sink: SinkConfig) -> None:
        url = split_address(sink)
        try:
            self._url = httpx.URL(url.geturl())
        except (httpx.InvalidURL, ValueError):
            raise InputError("webhook: is no URL like http://HOST:PORT/PATH; check it") from None
        self._login = url.username and httpx.BasicAuth(*map(unquote_to_bytes, (url.username, url.password or "")))
        self._secret = sink.secret and os.fsencode(expand(sink.secret))
        self._timeout_s = sink.timeout.total_seconds()
        self._transport = httpx.HTTPTransport(verify=trusting(sink))

    def tend(self, occupancies: Callable[[], Mapping[str, int]]) -> None:
        pass

    def send(self, message: Message, body: bytes) -> None:
        headers = {"Content-Type": "application/json", "User-Agent": "reid-pipeline", "Idempotency-Key": message.id}
        if self._secret:
            headers["X-Reid-Signature"] = f"sha256={hmac.new(self._secret, body, 'sha256').hexdigest()}"
        timeout = {"timeout": httpx.Timeout(self._timeout_s).as_dict()}
        request = httpx.Request("POST", self._url, content=body, headers=headers, extensions=timeout)
        try:
            answer = self._transport.handle_request(next(self._login.auth_flow(request)) if self._login else request)
        except httpx.TimeoutException:
            raise SinkAway(f"no answer for {self._timeout_s:g} s") from None
        except httpx.ConnectError as error:
            raise SinkAway(f"cannot connect ({error})") from None
        except httpx.TransportError:
            raise SinkAway("the connection broke, or what answers is not HTTP") from None
        with closing(answer), suppress(httpx.TransportError):
            list(islice(answer.iter_raw(), 2))  # a short answer that is read to its end leaves the connection open
        if not answer.is_success:
            remedy = ", and a redirect is never followed" if answer.is_redirect else ""
            raise SinkAway(f"it answers with status {answer.status_code}{remedy}")

    def close(self) -> None:
        self._transport.close()
