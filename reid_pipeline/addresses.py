"""Telling URLs from files, and keeping their secrets out of messages and results."""

import re


def is_url(source: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", source) is not None


def redact(address: str) -> str:
    """A URL without its user, password and query. Some cameras take the password in the path: that goes too."""
    if not is_url(address):
        return re.sub(r"[^/:]{2,}:.*@", "", address)  # a URL with a slip in its scheme is taken for a file
    scheme, _, rest = address.partition("://")
    # The last @, since people leave / ? # and @ unescaped in passwords.
    location = rest.rpartition("@")[2]
    if re.search(r"[/?].*=", rest.removesuffix(location)):
        return f"{scheme}://***"  # that @ may as well lie inside a query's password
    return f"{scheme}://{re.split(r'[?#;&]|[^/?]*=', location)[0]}"
