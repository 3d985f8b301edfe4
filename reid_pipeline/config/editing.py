"""Changing the text of a cameras.yaml, so that its comments and its spelling stay as they were."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from io import StringIO
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.util import load_yaml_guess_indent

Key = tuple[str | int, ...]  # such as ("cameras", 0, "zones", "till")

ASIDE = re.compile(r"\s*(#.*|---|\.\.\.)?\s*")  # a line that holds no value


class _TextResolver(VersionedResolver):
    """Leaves scalars as typed, as the loader of settings does, so that no time or id is spelt anew."""

    @property
    def versioned_resolver(self) -> Any:
        return {
            first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
            for first, resolvers in super().versioned_resolver.items()
        }


def edited(text: str, changes: Mapping[Key, Any]) -> str:
    """Returns the text with each key set to its value, or removed if that is None. It must be valid YAML."""
    lines = text.splitlines()
    bare = "".join(f"{line}\n" for line in lines if not ASIDE.fullmatch(line))
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _TextResolver, True, 2**20
    _, indent, dash = load_yaml_guess_indent(bare, yaml=yaml)
    yaml.indent(mapping=2, sequence=max(indent or 0, (dash or 0) + 2), offset=dash or 0)
    root = yaml.load(bare)
    for (*parents, last), value in changes.items():
        node = _own(root, parents)
        if value is None:
            node.pop(last, None)
        else:
            node[last if last in node else _spelt(last)] = _spelt(value)
    yaml.dump(root, changed := StringIO())
    return "".join(f"{line}\n" for line in _woven(lines, changed.getvalue().splitlines()))


def _own(node: Any, key: list[str | int]) -> Any:
    """Returns the mapping at a key, which is made if need be, and copied if an anchor shares it with another place."""
    is_shared = False
    for part in key:
        child = node.get(part) if isinstance(node, dict) else node[part]
        is_shared |= isinstance(node, CommentedMap) and part not in dict(node.non_merged_items())
        is_shared |= isinstance(child, CommentedMap) and child.anchor.value is not None
        if child is None or (is_shared and isinstance(child, dict)):
            child = node[part] = CommentedMap((child or {}).items())
        node = child
    return node


def _spelt(value: Any) -> Any:
    """Lists go on one line, and a name is quoted unless any YAML reader takes it for text."""
    if isinstance(value, list | tuple):
        (items := CommentedSeq(map(_spelt, value))).fa.set_flow_style()
        return items
    if isinstance(value, dict):
        return CommentedMap((_spelt(key), _spelt(item)) for key, item in value.items())
    if isinstance(value, str):
        return value if re.fullmatch(r"[^\W\d]([\w -]*\w)?", value) else DoubleQuotedScalarString(value)
    return re.sub(r"\.0$", "", repr(value))


def _woven(old: list[str], new: list[str]) -> list[str]:
    """Puts the old comment lines back above their lines. ruamel.yaml would tie each to the value before it."""
    kept: list[str] = []
    above: list[list[str]] = [[]]
    for line in old:
        if ASIDE.fullmatch(line):
            above[-1].append(line)
        else:
            kept.append(line)
            above.append([])
    woven = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, kept, new).get_opcodes():
        fresh = new[new_start:new_end]
        for index in range(start, end):
            woven += above[index]
            remark = re.search(r"\s(#.*)", kept[index])
            if kind != "equal" and remark and not any(remark[1] in line for line in new):
                woven.append(re.sub(r"\S.*", "", kept[index]) + remark[1])
            woven += fresh[index - start : index - start + 1]
        woven += fresh[end - start :]
    return woven + above[-1]
