"""YAML files as pydantic models, with `dotted.key=value` overrides and errors that name the place."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from maf_core.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 200_000  # aliases let a small file stand for a huge one
YAML_REMEDY = "indent with spaces, put a space after each key's colon, and single quotes around a value with * or \\"


class Section(BaseModel):
    """A mapping in a settings file: immutable, and with no unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @field_validator("*", mode="before")
    @classmethod
    def _may_be_empty(cls, value: Any, info: ValidationInfo) -> Any:
        """A section or a list whose lines are all commented out keeps its default."""
        default = cls.model_fields[str(info.field_name)].default
        return default if value is None and (isinstance(default, Section) or default == ()) else value


S = TypeVar("S", bound=Section)


def load_settings(schema: type[S], path: Path, overrides: Sequence[str] = ()) -> S:
    """Read a file. Validators find its folder in `info.context["folder"]`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES:,} bytes; is this the YAML file?")
        values = _parse(as_typed(path.read_bytes(), str(path)), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a YAML file") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected `key: value` lines, with keys from: {', '.join(schema.model_fields)}")
    apply_overrides(values, overrides)
    return validate_settings(schema, values, str(path), path.parent)


def apply_overrides(values: dict[str, Any], overrides: Sequence[str]) -> None:
    for override in overrides:
        _override(values, override)


def validate_settings(schema: type[S], values: dict[str, Any], place: str, folder: Path = Path()) -> S:
    """Check values that came from `place`, and report the likeliest cause if they do not fit."""
    try:
        return schema.model_validate(values, context={"folder": folder.resolve()})
    except ValidationError as error:
        # A misspelt key also leaves the right one missing: the misspelling is the cause.
        cause = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        # With no space after its colon, a key holds its value, which may be a password.
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part.partition(':')[0]}" for part in cause["loc"])
        raise InputError(": ".join(filter(None, [place, key.lstrip("."), _explain(schema, cause)]))) from None


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as typed, for pydantic to convert: YAML 1.1 reads the ids `010` as 8 and `no` as false."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def as_typed(data: bytes, place: str) -> str:
    """Undoes what copying from a web page adds: code fences, and no-break spaces outside the values."""
    try:
        text = data.decode(yaml.reader.Reader(data).encoding or "utf-8").removeprefix("\ufeff")
    except (yaml.reader.ReaderError, UnicodeDecodeError):
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from None
    text = re.sub(r"(?m)^```\w*[ \r]*$", "", text)
    return re.sub(r"(?m)^[ \xa0-]*(\w+[ \xa0]*:[ \xa0]*)?", lambda start: start[0].replace("\xa0", " "), text)


def _parse(text: str, place: str) -> Any:
    try:
        _check_nodes(yaml.compose(text, _TextLoader), place)
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{place}{line}: not valid YAML: {error.problem}; {YAML_REMEDY}") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{place}: nested too deeply to be a settings file") from None


def _check_nodes(root: yaml.Node | None, place: str) -> None:
    pending = [root]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f'{place}, line {line}: "{key.value}" is given twice; keep one')
                seen.add(str(key.value))
                pending.append(value)
    raise InputError(f"{place}: holds more than {MAX_VALUES:,} values once its aliases are expanded")


def _override(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError("--set: expected dotted.key=value")
    value = _parse(text, f"--set {key}") if text[:1] in "[{" or text == "null" else text
    *parents, last = re.sub(r"\[(\d+)]", r".\1", key).split(".")  # messages write cameras[0].id
    target: Any = values
    try:
        for part in parents:
            if isinstance(target, dict) and target.get(part) is None:
                target[part] = {}
            target = target[int(part) if isinstance(target, list) else part]
        target[int(last) if isinstance(target, list) else last] = value
    except (IndexError, TypeError, ValueError):
        raise InputError(f"--set {key}: the file has no such place; lists are numbered from 0") from None


def _explain(schema: type[Section], problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden" if ":" in str(problem["loc"][-1]):
            return "put a space after the colon"
        case "extra_forbidden":
            keys = _keys_at(schema, problem["loc"][:-1])
            close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), keys, n=1)
            return f'unknown key; did you mean "{close[0]}"?' if close else f"unknown key; use {', '.join(keys)}"
        case "missing":
            return "missing; this key is required"
        case _ if problem["input"] is None and problem["type"] != "value_error":
            return "has no value; give one, or remove the key"
        case "model_type" | "dict_type":
            return "expected `key: value` lines"
        case "tuple_type" | "list_type":
            return "expected a list, with `- ` before each item"
    return problem["msg"].removeprefix("Value error, ").replace("Input should", "should")


def _keys_at(schema: type[Section], location: Sequence[int | str]) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in schema.model_fields:
            schema = _section_in(schema.model_fields[part].annotation) or schema
    return list(schema.model_fields)


def _section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
