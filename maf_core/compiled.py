"""Networks compiled for this CPU by OpenVINO: converted once, then cached on disk."""

import contextlib
import errno
import hashlib
import importlib.util
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from maf_core.errors import InputError

MODEL_FILES = "model.xml", "model.bin"  # the graph and its weights
CHECKSUM_FILE = "checksum"
THREADS_VARIABLE = "REID_PIPELINE_THREADS"  # not OMP_NUM_THREADS, which importing ultralytics sets to 1

Shapes = tuple[tuple[int, ...], ...]

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("REID_PIPELINE_CACHE") or user_cache_path("reid-pipeline"))


def suits_openvino(device: str | None) -> bool:
    """Whether OpenVINO is installed and the work is for a CPU. Without a GPU driver, torch is never loaded."""
    may_have_gpu = Path("/proc/driver/nvidia").exists() or Path("/dev/dxg").exists() or sys.platform == "win32"
    if device is None and may_have_gpu and importlib.util.find_spec("torch"):
        from maf_core.runtime import choose_device

        device = choose_device(None).type
    return device in (None, "cpu") and importlib.util.find_spec("openvino") is not None


def import_openvino() -> ModuleType:
    """OpenVINO and NNCF both use a stub that sends nothing when their telemetry package cannot be imported."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


class Network:
    """An OpenVINO model that takes arrays. `callers` threads can call it at once, and share the cores.

    The model is compiled anew for each shape of input, so callers keep to a few. With shapes left open, int8 crashes on
    CPUs with AMX: https://github.com/openvinotoolkit/openvino/issues/37577. `exact` forgoes the CPU's 16-bit floats.
    """

    def __init__(self, model: Any, callers: int = 1, exact: bool = False) -> None:
        self.model = model
        self._settings = _settings(callers, exact)
        self._compiled: dict[Shapes, Any] = {}
        self._lock = threading.Lock()
        self._thread = threading.local()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """Returns the first output."""
        return self.outputs(*inputs)[0]

    def outputs(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        shapes = tuple(array.shape for array in inputs)
        if not hasattr(self._thread, "requests"):
            self._thread.requests = {}
        if shapes not in self._thread.requests:
            self._thread.requests[shapes] = self._compile(shapes).create_infer_request()
        return self._thread.requests[shapes].infer(inputs).to_tuple()

    def _compile(self, shapes: Shapes) -> Any:
        from maf_core import convolutions  # which imports OpenVINO

        with self._lock:
            if shapes not in self._compiled:
                model = self.model.clone()
                model.reshape(dict(enumerate(map(list, shapes))))
                if convolutions.has_slow_linear_layers(_core()):
                    convolutions.as_convolutions(model)
                self._compiled[shapes] = _core().compile_model(model, "CPU", self._settings)
            return self._compiled[shapes]


class CompiledNetwork(Network):
    """A network from the cache."""

    def __init__(self, name: str, convert: Callable[[Path], None], callers: int = 1) -> None:
        super().__init__(cached_model(name, convert), callers)


def cached_model(name: str, convert: Callable[[Path], None]) -> Any:
    """`convert` writes the model to the path that it is given, if the cache has no sound one under this name."""
    version = import_openvino().__version__.partition("-")[0]
    return _load(cache_folder() / f"{name}-openvino-{version}", convert)


def read_model(path: Path) -> Any:
    """Reads an ONNX or OpenVINO file into memory, so that what happens to it afterwards cannot reach a run."""
    return _core().read_model(path, config={"ENABLE_MMAP": False})


@cache
def _core() -> Any:
    """One for the life of the process.

    Each core gives its thread a stack for signals. If two are freed in the order in which they were made, the thread is
    left with a freed stack, and the next Ctrl-C is a segmentation fault.
    """
    return import_openvino().Core()


def _settings(callers: int, exact: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {"NUM_STREAMS": min(callers, os.cpu_count() or 1), "ENABLE_CPU_PINNING": False}
    if threads := os.environ.get(THREADS_VARIABLE):
        settings["INFERENCE_NUM_THREADS"] = min(int(threads), os.cpu_count() or 1)
    # f16, the default on ARM, overflows at 65,504. bf16, the default on recent x86 CPUs, has f32's range.
    if exact or _core().get_property("CPU", "INFERENCE_PRECISION_HINT") == import_openvino().Type.f16:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    return settings


def _load(folder: Path, convert: Callable[[Path], None]) -> Any:
    """Returns the model from the cache, or converts it again.

    OpenVINO gets the very bytes that were checked, so what happens to the files afterwards cannot reach a run.
    """
    if contents := _read_checked(folder):
        return _core().read_model(*contents)
    if os.path.exists(folder):  # noqa: PTH110 (Path.exists raises where the folder may not be entered)
        log.warning("%s is damaged or out of date, so the model is compiled again", folder)
    contents = _convert(convert)
    model = _core().read_model(*contents)
    try:
        _store(folder, contents)
    except OSError as error:
        log.warning(
            "The compiled model cannot be kept in %s (%s), so each start compiles it again; "
            "set REID_PIPELINE_CACHE to a folder that can be written",
            folder.parent,
            error.strerror,
        )
    return model


def _read_checked(folder: Path) -> list[bytes] | None:
    try:
        contents = [(folder / name).read_bytes() for name in MODEL_FILES]
        return contents if (folder / CHECKSUM_FILE).read_bytes() == _checksum(folder, contents) else None
    except OSError:
        return None


def _checksum(folder: Path, contents: list[bytes]) -> bytes:
    """The folder's name counts too, so that another model's files do not pass."""
    digest = hashlib.sha256(folder.name.encode())
    for content in contents:
        digest.update(content)
    return digest.hexdigest().encode()


def _convert(convert: Callable[[Path], None]) -> list[bytes]:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            convert(Path(scratch, MODEL_FILES[0]))
            return [Path(scratch, name).read_bytes() for name in MODEL_FILES]
    except (OSError, RuntimeError) as error:
        # Of a write that failed, OpenVINO says no more than "iostream error".
        if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT) and "iostream" not in str(error):
            raise
        raise InputError(
            f"{tempfile.gettempdir()}: no room to compile a model; free some, or set TMPDIR to another folder"
        ) from None


def _store(folder: Path, contents: list[bytes]) -> None:
    """A new folder appears whole or not at all, also when two processes start together."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, content in zip((*MODEL_FILES, CHECKSUM_FILE), (*contents, _checksum(folder, contents)), strict=True):
            (draft / name).write_bytes(content)
        try:
            with contextlib.suppress(FileNotFoundError):
                folder.rename(Path(scratch, "damaged"))
            draft.rename(folder)
        except OSError:
            if not _read_checked(folder):  # else another process was quicker
                raise
