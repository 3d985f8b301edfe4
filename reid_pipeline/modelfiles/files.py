"""Which files on disk make up an exported model."""

import hashlib
import re
from pathlib import Path

from maf_core import InputError
from maf_core.weights import HUB_FILE

SUFFIXES = ".onnx", ".xml"
# In ONNX's protobuf, the entry by which a tensor names the file that holds it: the key, then the value's length.
EXTERNAL_DATA = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


def graph_file(name: str | Path | None) -> Path | None:
    """Returns the ONNX or OpenVINO file that a model's name means, or None for another kind of model.

    A folder stands for the one such file in it, as Ultralytics, BoxMOT and Optimum write them.
    """
    if name is None:
        return None
    if not (path := Path(name)).is_dir():
        return path if path.suffix.lower() in SUFFIXES else None
    found = sorted(file for file in path.glob("*") if file.suffix.lower() in SUFFIXES)
    if not found or (path / HUB_FILE).exists():
        return None
    if len(found) > 1:
        raise InputError(f"{path}: holds several models ({', '.join(file.name for file in found)}); name one of them")
    return found[0]


def weight_files(path: Path) -> list[Path]:
    """Returns the files beside a model that hold its weights."""
    if path.suffix.lower() == ".xml":
        return [path.with_suffix(".bin")]
    if path.suffix.lower() != ".onnx":
        return []
    content, names = path.read_bytes(), set()
    for match in EXTERNAL_DATA.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        names.add(content[match.end() : match.end() + length].decode(errors="replace"))
    return [path.parent / name for name in sorted(names)]


def digest(path: Path) -> str:
    """Returns a hash of a model's file and of its weights."""
    whole = hashlib.sha256()
    try:
        for part in path, *weight_files(path):
            with part.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        remedy = "give the model's path" if error.filename == str(path) else f"it holds the weights of {path.name}"
        raise InputError(f"{error.filename}: {error.strerror}; {remedy}") from None
    return whole.hexdigest()
