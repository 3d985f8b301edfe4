"""Telling streams from files, filling in their secrets, and keeping those out of messages and results."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from maf_core.errors import InputError

SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)}", re.ASCII)
DEVICE = "device://"
KEY_IN_PATH = re.compile(r"(?<=/)[A-Za-z0-9]{16,}(?=/|$)")  # some recorders have no other password

_as_written: dict[str, str] = {}  # by each URL that `expand` has made, since a secret in a path looks like any path


def is_url(source: str) -> bool:
    return re.match(SCHEME, source) is not None


def is_device(name: str, folder: Path) -> bool:
    """A path of Video4Linux's, or a number as OpenCV takes it, unless the folder has a file of that name."""
    is_number = re.fullmatch(r"\d\d?", name) is not None and not (folder / name).exists()
    return is_number or name.startswith(("/dev/video", "/dev/v4l/"))


def is_live(source: str) -> bool:
    """Of a loaded config's source. There a device is a URL too, and a lone variable stands for one."""
    return is_url(source) or VARIABLE.fullmatch(source) is not None


def expand(text: str) -> str:
    """Fill in each ${VARIABLE}. In a URL's user, password or query the value is escaped, so it may hold any sign."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1], "").strip("\r\n")):
            raise InputError(f"the environment variable {match[1]} is not set; export it")
        is_escaped = is_url(text) and ("@" in text[match.end() :] or "?" in text[: match.start()])
        return quote(found, safe=":", errors="surrogateescape") if is_escaped else found

    expanded = VARIABLE.sub(value, text)
    if expanded != text and is_url(expanded):
        _as_written[expanded] = text
    return expanded


def redact(address: str) -> str:
    """An address as it may be shown and stored: with no login, and no part of a host's path that looks like a key."""
    plain = without_login(address)
    host = re.match(rf"{SCHEME}[^/]+", plain)
    return host[0] + KEY_IN_PATH.sub("***", plain[host.end() :]) if host else plain


def without_login(address: str) -> str:
    """A URL without its user, password and query. Some cameras take the password in the path: that goes too."""
    if not is_url(address):
        return re.sub(r"[^/:]{2,}:.*@", "", address)  # a URL with a slip in its scheme is taken for a file
    scheme, _, rest = address.partition("://")
    # The last @, since people leave / ? # and @ unescaped in passwords.
    location = rest.rpartition("@")[2]
    if re.search(r"[/?].*=", rest.removesuffix(location)):
        return f"{scheme}://***"  # that @ may as well lie inside a query's password
    return f"{scheme}://{re.split(r'[?#;&]|[^/?]*=', location)[0]}"


def scrub(text: str) -> str:
    """Redact every URL in a text that we did not write, such as a library's message or a traceback."""
    for url in sorted(_as_written.copy(), key=len, reverse=True):
        text = text.replace(url, redact(_as_written[url]))
    return re.sub(rf"\b{SCHEME}(?:[^\n]*@)?\S*[^\s,:;)'\"]", lambda url: redact(url[0]), text)
