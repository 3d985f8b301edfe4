"""Networks compiled for this CPU by OpenVINO: converted once, then cached on disk."""

import importlib.util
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

MODEL_FILE = "model.xml"
THREADS_VARIABLE = "REID_PIPELINE_THREADS"  # not OMP_NUM_THREADS, which importing ultralytics sets to 1


def cache_folder() -> Path:
    return Path(os.environ.get("REID_PIPELINE_CACHE") or user_cache_path("reid-pipeline"))


def suits_openvino(device: str | None) -> bool:
    """Whether OpenVINO is installed and the work is for a CPU. Without a GPU driver, torch is never loaded."""
    if device is None and (
        Path("/proc/driver/nvidia").exists() or Path("/dev/dxg").exists() or sys.platform == "win32"
    ):
        import torch

        device = "cuda" if torch.cuda.is_available() else "cpu"
    return device in (None, "cpu") and importlib.util.find_spec("openvino") is not None


def import_openvino() -> ModuleType:
    """OpenVINO and NNCF both use a stub that sends nothing when their telemetry package cannot be imported."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


class CompiledNetwork:
    """One array in, one out. `callers` threads can call it at once, and share the cores between them.

    `convert` writes the model to the path that it is given, if the cache has none under this name.
    """

    def __init__(self, name: str, convert: Callable[[Path], None], callers: int = 1) -> None:
        openvino = import_openvino()
        folder = cache_folder() / f"{name}-openvino-{openvino.__version__.partition('-')[0]}"
        if not folder.exists():
            _fill(folder, convert)
        settings = {"NUM_STREAMS": min(callers, os.cpu_count() or 1), "ENABLE_CPU_PINNING": False}
        if threads := os.environ.get(THREADS_VARIABLE):
            settings["INFERENCE_NUM_THREADS"] = min(int(threads), os.cpu_count() or 1)
        self._model = _core().compile_model(folder / MODEL_FILE, "CPU", settings)
        self._thread = threading.local()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._model.create_infer_request()
        return self._thread.request.infer([pixels])[0]


@cache
def _core() -> Any:
    """One for the life of the process.

    Each core gives its thread a stack for signals. If two are freed in the order in which they were made, the thread is
    left with a freed stack, and the next Ctrl-C is a segmentation fault.
    """
    return import_openvino().Core()


def _fill(folder: Path, convert: Callable[[Path], None]) -> None:
    """The folder appears whole or not at all, also when two processes start together."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        convert(draft / MODEL_FILE)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():
                raise
