"""What a kind of sink does. Its courier owns the cursor, the order and the retries."""

import ssl
from collections.abc import Callable, Mapping
from typing import Protocol
from urllib.parse import SplitResult, urlsplit

from maf_core import InputError
from reid_pipeline.addresses import expand
from reid_pipeline.config.sinks import SCHEMES, SinkConfig
from reid_pipeline.results.activity import Message


class SinkAway(Exception):
    """A sink did not take what it was sent. The text names the cause, and holds no address and no secret."""


class Sink(Protocol):
    """One thread uses it. Making one checks its config, and sends nothing."""

    def tend(self, occupancies: Callable[[], Mapping[str, int]]) -> None:
        """Makes or keeps up its connection, if it has one. It is called often, also with nothing to send."""

    def send(self, message: Message, body: bytes) -> None:
        """Returns once the other side has said that it has the message."""

    def close(self) -> None: ...


def split_address(sink: SinkConfig) -> SplitResult:
    """Fills in the variables. No message quotes the address, any part of which may be a secret."""
    address = expand(sink.address)
    try:
        url = urlsplit(address)
        is_sound = url.hostname and url.hostname.encode("idna") and url.port != 0 and "@" not in url.fragment
    except ValueError:
        is_sound = False
    if not (is_sound and address.isprintable() and address.lower().startswith(SCHEMES[sink.protocol])):
        raise InputError(
            f"{sink.protocol}: is no URL like {SCHEMES[sink.protocol][0]}HOST:PORT; "
            "give a password as ${VARIABLE}, which may hold any sign"
        )
    return url


def trusting(sink: SinkConfig) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=sink.ca_file)
    except OSError:
        raise InputError(f"ca_file: {sink.ca_file} cannot be read as certificates; give a PEM file") from None
