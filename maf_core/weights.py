"""Finding a checkpoint and reading its header. This needs no torch."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from maf_core.config import MAFConfig
from maf_core.errors import InputError, require
from maf_core.settings import validate_settings

FORMAT_VERSION = 1
HEADER_KEY = "maf"
BUNDLED = Path(__file__).with_name("maf-small.safetensors")
HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    """A trained checkpoint on this machine. Embeddings compare only if their fingerprints are equal."""

    path: Path
    config: MAFConfig
    fingerprint: str
    steps: int
    splits: dict[str, int] = field(default_factory=dict, hash=False)  # trained on, by dataset format


def is_hub_id(name: str) -> bool:
    """Whether a name reads as `owner/model`, and not as a file."""
    is_file_name = name.endswith((".safetensors", ".pt", ".pth", ".onnx", ".xml")) or Path(name).exists()
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None and not is_file_name


def find_weights(name: str | Path | None = None) -> Weights:
    """Look up a file, a folder or Hugging Face id with a `model.safetensors`, or the bundled weights."""
    path = BUNDLED if name is None else download(name) if isinstance(name, str) and is_hub_id(name) else Path(name)
    if name is None and not path.exists():
        raise InputError("model.weights: the bundled weights were taken out of this install; name others")
    if path.is_dir():
        path /= HUB_FILE
    if not path.is_file():
        raise InputError(f"{path}: no such file; give a .safetensors file from `maf train` or a Hugging Face id")
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})[HEADER_KEY])
            is_damaged = "checksum" in header and header["checksum"] != checksum(file.keys(), file.get_tensor)
    except (SafetensorError, OSError, KeyError, ValueError):
        raise InputError(f"{path}: not a whole MAF checkpoint; give one from `maf train`, or an ONNX file") from None
    if header["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: checkpoint format {header['version']} is too new; upgrade reid-pipeline")
    if is_damaged:
        raise InputError(f"{path}: its tensors are damaged; get the file again")
    if not header["steps"] and header["config"].get("fusion_layers") != 0:  # a plain encoder comes pretrained
        raise InputError(f"{path}: these weights are untrained; train them with `maf train`")
    config = validate_settings(MAFConfig, header["config"], str(path))
    return Weights(path, config, header["fingerprint"], header["steps"], header.get("splits", {}))


def checksum(names: Iterable[str], tensor: Callable[[str], np.ndarray]) -> str:
    """Returns a hash of the tensors as they are stored. The fingerprint is of the tensors before they were rounded."""
    digest = hashlib.sha256()
    for name in sorted(names):
        digest.update(tensor(name).tobytes())
    return digest.hexdigest()


def download(hub_id: str) -> Path:
    """The weights file of a Hugging Face model, from the local cache if it is there."""
    require(hub_id, "huggingface_hub")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(hub_id, HUB_FILE)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(hub_id, HUB_FILE))
    except Exception as error:  # the hub's and its HTTP client's errors share no base class
        raise InputError(
            f"{hub_id}: no such file here, and Hugging Face gave no {HUB_FILE} for it "
            f"({type(error).__name__}); check the name and the network"
        ) from None
