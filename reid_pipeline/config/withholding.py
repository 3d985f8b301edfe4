"""The text of a cameras.yaml without its passwords, so that it can be shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from reid_pipeline.addresses import SCHEME, VARIABLE, redact

SECRET_KEY = re.compile("webhook|secret|passw|token")  # a webhook's path is often its password
SHOWN_KEYS = ("playback",)  # it is refused if it holds one
# A login or a parameter is no secret if it is a variable, or as small a number as a channel's.
HARMLESS = re.compile(r"(?<=://)([^/:@]*:)?\$\{\w+}@|[?&;]?\b\w+=(\d\d?|\$\{\w+})(?=[&;]|$)")
LOGIN = re.compile(r"://[^/:]*:(\S{4,})@")
TELLING = re.compile(
    r"(?i)(?<![a-z])(passw|passphrase|secret|token|credential|login|api.?key|pwd?\b|pass(?= *[:=]))\w*"
)
PROSE = re.compile(r"(?!.*\b(is|was)\b)([,;]? [a-z]+){4,}\.?")  # what follows such a word, and names no value
BLANK = "***"


@dataclass(frozen=True)
class Withheld:
    text: str
    variables: dict[str, int]  # each that stands for a value, with the number of its line
    comments: list[int]  # the numbers of the lines whose comment was cut


def withheld(text: str) -> Withheld:
    """Puts a ${VARIABLE} in place of each value that may hold a password, and cuts the comments that may."""
    secrets = sorted(dict(_secrets(yaml.compose(text))).items(), key=lambda found: -found[0].start_mark.index)
    variables: dict[str, int] = {}
    for node, key in secrets:
        start, end, line = node.start_mark.index, node.end_mark.index, node.start_mark.line + 1
        name = f"{key.upper()}_{line}" + "_" * text.count(f"${{{key.upper()}_{line}")
        anchor = re.match(r"(&\S+\s+)?", text[start:])
        breaks = "\n" * text.count("\n", start, end)
        text = f'{text[:start]}{anchor and anchor[0]}"${{{name}}}"{breaks}{text[end:]}'
        variables = {name: line} | variables
    known = [word for node, key in secrets for word in LOGIN.findall(node.value) or [node.value]]
    for token in list(yaml.scan(text)):  # a # between quotes begins no comment
        if isinstance(token, yaml.ScalarToken) and token.style in ("'", '"'):
            start, end = token.start_mark.index, token.end_mark.index
            text = text[:start] + text[start:end].replace("#", "\0") + text[end:]
    lines = text.split("\n")
    cut = [re.sub(r"(?<![^\s\"'\]}])#.*", lambda remark: _cut(remark[0], known), line) for line in lines]
    changed = [number for number, line in enumerate(lines, 1) if line != cut[number - 1]]
    return Withheld("\n".join(cut).replace("\0", "#"), variables, changed)


def _secrets(node: yaml.Node | None, key: str = "") -> Iterator[tuple[yaml.Node, str]]:
    """Yields the values to withhold, each with its key."""
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value if key not in ("zones", "lines") else ():
            yield from _secrets(value, re.sub(r"\W", "_", name.value))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _secrets(item, key)
    elif node is None or node.tag.endswith(":null") or key in SHOWN_KEYS or VARIABLE.fullmatch(node.value):
        return
    elif SECRET_KEY.search(key) or _has_secret(node.value):
        yield node, key


def _has_secret(address: str) -> bool:
    return redact(plain := HARMLESS.sub("", address)) != plain


def _cut(comment: str, passwords: list[str]) -> str:
    """A comment may hold an old address, or a note of a password."""
    comment = re.sub(
        rf"(?:{SCHEME}|\S+:(?=\S+@))(?:.*@)?\S*",
        lambda url: BLANK if url[0].lower().startswith("http") or _has_secret(url[0]) else url[0],
        comment,
    )
    for password in passwords:
        comment = comment.replace(password, BLANK)
    for word in TELLING.finditer(VARIABLE.sub(lambda name: " " * len(name[0]), comment)):
        rest = VARIABLE.sub("", comment[word.end() :]).rstrip(" \r\"':=")
        if rest and not PROSE.fullmatch(rest):
            return f"{comment[: word.end()]} {BLANK}"
    return comment
