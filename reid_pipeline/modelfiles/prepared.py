"""The folder that `reid-pipeline prepare` writes. Its files stand in for the models that a config names."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from maf_core import InputError
from reid_pipeline.modelfiles.files import digest, graph_file

VARIABLE = "REID_PIPELINE_MODELS"
INDEX = "models.json"

Kind = Literal["detector", "reid"]


class Prepared(BaseModel):
    kind: Kind
    name: str | None  # as the config has it, or None for the default
    source: str | None  # the digest of the file that it was made from
    file: str  # within the folder
    digest: str


class Index(BaseModel):
    models: list[Prepared] = []


def read_index(folder: Path) -> Index:
    try:
        return Index.model_validate_json((folder / INDEX).read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{folder}: has no whole {INDEX}; give a folder that `reid-pipeline prepare` wrote") from None


def source_digest(name: str | None) -> str | None:
    """Returns the digest of the file that a model's name means, if this machine has it."""
    path = graph_file(name) or Path(name or "")
    path = path / "model.safetensors" if name and path.is_dir() else path
    return digest(path) if path.is_file() else None


def prepared_file(kind: Kind, name: str | None) -> Path | None:
    """Returns the prepared form of a model. A file that is here counts by its content, and any other by its name."""
    if not (folder := os.environ.get(VARIABLE)):
        return None
    models, source = [model for model in read_index(Path(folder)).models if model.kind == kind], source_digest(name)
    if source:
        models = [model for model in models if model.source == source]
    else:
        models = [model for model in models if _is_named(model, name)]
    if not models:
        return None
    model = max(models, key=lambda model: len(model.name or ""))
    if digest(path := Path(folder, model.file)) != model.digest:
        raise InputError(f"{path}: has changed since it was prepared; copy it again, or run `reid-pipeline prepare`")
    return path


def _is_named(model: Prepared, name: str | None) -> bool:
    """Results remember a file by its whole path, of which the index has the part below the config's folder."""
    if not (name and model.name):
        return name == model.name
    parts, own = Path(name).parts, Path(model.name).parts
    return parts == own or (Path(name).is_absolute() and parts[-len(own) :] == own)
