"""Writing a site's models as files that run with no torch and no network."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from maf_core import InputError
from maf_core.weights import find_weights, is_hub_id
from reid_pipeline.config import Config, DetectorConfig, ModelConfig
from reid_pipeline.detection.choose import find_source
from reid_pipeline.detection.exported.detector import ExportedDetector
from reid_pipeline.detection.to_onnx import hub_to_onnx, yolo_to_onnx
from reid_pipeline.embedding import find_embedder
from reid_pipeline.embedding.prepared import write_prepared
from reid_pipeline.modelfiles.files import digest, graph_file, weight_files
from reid_pipeline.modelfiles.graph import Graph
from reid_pipeline.modelfiles.prepared import INDEX, Index, Kind, Prepared, read_index, source_digest


def prepare(config: Config, beside: Path, output: Path) -> list[Prepared]:
    """Every file is tried before an earlier one is replaced. `beside` is the config's folder."""
    earlier = {_folder_of(model) for model in read_index(output).models} if (output / INDEX).exists() else set()
    try:
        output.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=output) as scratch:
            draft = Path(scratch)

            def new_folder(name: str) -> Path:
                if os.path.lexists(output / name) and name not in earlier:
                    raise InputError(f"{output / name}: was not written by this command; give another --output")
                (draft / name).mkdir()
                return draft / name

            def entry(kind: Kind, name: str | None, source: str | None, file: Path) -> Prepared:
                is_beside = name and Path(name).is_relative_to(beside)
                return Prepared(
                    kind=kind,
                    name=Path(name).relative_to(beside).as_posix() if name and is_beside else name,
                    source=source_digest(source),
                    file=file.relative_to(draft).as_posix(),
                    digest=digest(file),
                )

            models = []
            for number, keys in enumerate(_detectors(config), start=1):
                folder, source = new_folder(f"detector-{number}".removesuffix("-1")), find_source(keys.model)
                models.append(entry("detector", keys.model, source, _write_detector(source, keys, folder)))
            if not config.model.plugin:
                weights = config.model.weights
                models.append(entry("reid", weights, weights, _write_embedder(config.model, new_folder("reid"))))
            (draft / INDEX).write_text(Index(models=models).model_dump_json(indent=2))
            for name in earlier & {path.name for path in output.iterdir()}:
                (output / name).rename(draft / f"earlier-{name}")
            for name in *map(_folder_of, models), INDEX:
                (draft / name).replace(output / name)
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror}; give an --output that has room") from None
    return models


def _folder_of(model: Prepared) -> str:
    return model.file.partition("/")[0]


def _detectors(config: Config) -> Iterator[DetectorConfig]:
    """Cameras that differ only in how they read a model share its file. A plugin brings its own."""
    yield from {keys.model: keys for keys in config.detectors(config.cameras) if not keys.plugin}.values()


def _write_detector(source: str, keys: DetectorConfig, folder: Path) -> Path:
    path = Path(source)
    if file := graph_file(source):
        target = _copy(Graph(file, "detector.model"), folder)
    elif is_hub_id(source) or (path / "config.json").exists():
        hub_to_onnx(source, target := folder / f"{path.name}.onnx")
    elif path.suffix == ".pt":
        yolo_to_onnx(path, keys.person_class, target := folder / f"{path.stem}.onnx")
    else:
        raise InputError(f"detector.model: {source} cannot be written as ONNX; name the .pt file that it was made from")
    ExportedDetector(Graph(target, "detector.model"), keys)
    return target


def _write_embedder(config: ModelConfig, folder: Path) -> Path:
    if file := graph_file(config.weights):
        target = _copy(Graph(file, "model.weights"), folder)
    else:
        write_prepared(find_weights(config.weights), target := folder / "maf.xml")
    find_embedder(config.model_copy(update={"weights": str(target)})).load()
    return target


def _copy(graph: Graph, folder: Path) -> Path:
    """Copies a model with its weights, and with those files beside it that describe it."""
    for file in graph.path, *weight_files(graph.path), *graph.sidecars():
        (target := folder / file.relative_to(graph.path.parent)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return folder / graph.path.name
