"""The `maf` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import track
from typer import Argument, Option
from typer.core import TyperGroup

from maf_core import Embedder, InputError
from maf_core.config import CLIP_FRAMES
from maf_core.weights import HUB_FILE, find_weights

if TYPE_CHECKING:
    from reid_pipeline.embedding import FoundEmbedder

T = TypeVar("T")
PICTURE_SUFFIXES = (".png", ".jpg", ".pdf", ".svg")
TRAINING_MODULES = {"accelerate", "h5py", "tensorboard", "torch", "torchvision", "transformers"}

WeightsOption = Annotated[
    str | None,
    Option(help="A checkpoint, a training folder or a Hugging Face id.", show_default="the bundled weights"),
]
FramesOption = Annotated[
    int | None, Option(min=1, help="Use this many evenly spaced frames of each tracklet.", show_default="all")
]


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            return super().invoke(ctx)
        except (InputError, PermissionError, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            typer.echo(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error, err=True)
            raise typer.Exit(2) from None
        except ModuleNotFoundError as error:
            if error.name not in TRAINING_MODULES:
                raise
            typer.echo(f'This needs {error.name}; in the project\'s folder, run: pip install ".[train]"', err=True)
            raise typer.Exit(2) from None


app = typer.Typer(
    cls=_Commands,
    help="Train, score, export and look into the MAF person re-identification network.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A YAML file, or a bundled recipe's name, such as small or paper.")],
    data: Annotated[Path, Option(help="The folder that the recipe's dataset paths start from.")],
    output: Annotated[Path, Option(help="The folder for the weights and curves. A run in it is resumed.")],
    overrides: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    minutes: Annotated[float | None, Option(min=0, help="Save and stop after this long.")] = None,
) -> None:
    """Run both phases of a recipe."""
    from maf_training.recipe import load_recipe

    settings = load_recipe(recipe, overrides or [])

    from maf_training.progress import train_with_progress
    from maf_training.trainer import Trainer

    trainer = Trainer(settings, data, output)
    train_with_progress(trainer, math.inf if minutes is None else 60 * minutes)
    if trainer.accelerator.is_main_process:
        left = len(trainer.curriculum) - trainer.step
        outlook = f"run the same command for the other {left}" if left else "the recipe is complete"
        typer.echo(f"{output / HUB_FILE}: {trainer.step} steps taken; {outlook}")
    trainer.accelerator.end_training()


@app.command()
def adapt(
    dataset: Annotated[Path, Argument(help="A folder that `reid-pipeline export-dataset` wrote, or one like it.")],
    output: Annotated[Path, Option(help="A new folder, for the new weights and the verdict.")] = Path("adapted"),
    weights: WeightsOption = None,
    minutes: Annotated[float, Option(min=0, help="For training and comparing together.")] = 15,
    from_encoder: Annotated[
        bool, Option("--from-encoder", help="Start from the pretrained encoder, and only compare with the weights.")
    ] = False,
    overrides: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
) -> None:
    """Train on a site's own tracks, and say whether the new weights beat the old. The old stay as they are."""
    from maf_training.adaptation import Adaptation
    from maf_training.progress import adapt_with_progress

    adaptation = Adaptation(dataset, output, weights, overrides or [], from_encoder=from_encoder)
    verdict = adapt_with_progress(adaptation, 60 * minutes)
    labels = ", by model-labelled links" if adaptation.is_model_labelled else ""
    typer.echo(f"{output / HUB_FILE}: {adaptation.steps} steps taken")
    typer.echo(f"mAP on {verdict.people} held-back people{labels}: old {verdict.old:.1f}, new {verdict.new:.1f}")
    typer.echo(verdict.advice)
    if verdict.switch:
        typer.echo(f"Set model.weights to {output / HUB_FILE}, and move the gallery with `reid-pipeline reembed`.")


@app.command()
def encoder(
    output: Annotated[Path, Argument(help="A .safetensors file.")],
    overrides: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as model.encoder.")] = None,
) -> None:
    """Write the pretrained encoder alone as weights, for a first run that owes nothing to research-only data."""
    from maf_training.recipe import load_recipe

    _prepare(output, (".safetensors",))
    if output.exists():
        raise InputError(f"{output}: exists already; give another name, or delete it")
    model = load_recipe("own-tracks", overrides or []).model

    from maf_training.pretrained import save_plain_encoder

    save_plain_encoder(model, output)
    typer.echo(f"{output}: {model.encoder}, fingerprint {find_weights(output).fingerprint}")


@app.command("eval")
def evaluate(
    format: Annotated[str, Argument(help="The dataset's layout, such as market1501, mars or folder.")],
    folder: Annotated[Path, Argument(help="The dataset.")],
    weights: Annotated[
        str | None,
        Option(help="MAF weights, or any ReID model's ONNX or OpenVINO file.", show_default="the bundled weights"),
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model key of cameras.yaml, such as model.mean.")
    ] = None,
    frames: FramesOption = None,
    occlude: Annotated[float, Option(min=0, max=1, help="Hide this lower share of each query behind someone.")] = 0,
    seed: Annotated[int, Option(min=0, help="For the choice of who hides whom.")] = 0,
    plot: Annotated[Path | None, Option(help="Draw the CMC curve into this picture.")] = None,
) -> None:
    """Score weights on a dataset, by its own protocol: CMC and mAP. Another model is scored beside the bundled one."""
    from maf_training import retrieval
    from maf_training.datasets import read_dataset
    from maf_training.occlusion import Occlusion

    if plot:
        _prepare(plot, PICTURE_SUFFIXES)
    other = _other_model(weights, overrides or [])
    found = find_weights(None if other else weights)
    split = found.splits.get(format)
    dataset = read_dataset(format, folder, split)
    trials = dataset.trials
    retrieval.check_trials(trials, str(folder))
    occlusion = Occlusion(occlude, seed) if occlude else None

    def score(embedder: Any, label: str = "") -> retrieval.Scores:
        scores = retrieval.evaluate(embedder.embed_tracklets, trials, frames, occlusion, _track)
        ranks = [f"rank-{rank} {100 * scores.cmc[rank - 1]:.1f}" for rank in (1, 3, 5, 10, 20)]
        typer.echo("  ".join([*ranks, f"mAP {100 * scores.mean_ap:.1f}", label]).rstrip())
        return scores

    scores = score(other.load(), other.name) if other else score(Embedder(found.path))
    if other:
        score(Embedder(found.path), "the bundled MAF")
    scope = f", mean of {len(trials)} trials" if len(trials) > 1 else ""
    typer.echo(f"{scores.queries} queries{scope}" + ("" if split is None else f", split {split}, as in training"))
    if dataset.is_model_labelled:
        typer.echo("The dataset is model-labelled, which favours the weights that labelled it.")
    if plot:
        from maf_training.plots import plot_cmc

        plot_cmc(scores, folder.resolve().name, plot)


@app.command()
def probe(
    format: Annotated[str, Argument(help="The dataset's layout, such as folder or mot-sightings.")],
    folder: Annotated[Path, Argument(help="The dataset.")],
    weights: WeightsOption = None,
    seed: Annotated[int, Option(min=0, help="For the choice of the other person.")] = 0,
) -> None:
    """Test whether MAF's modules do any work: swap in another person's tokens, and cover two frames of four."""
    from maf_core.checkpoint import load_network
    from maf_training import probes, retrieval
    from maf_training.datasets import read_dataset

    found = find_weights(weights)
    trials = read_dataset(format, folder, found.splits.get(format)).trials
    retrieval.check_trials(trials, str(folder))
    results = probes.probe(load_network(found), trials, seed, _track)
    for name, scores in results.items():
        typer.echo(f"{name}: rank-1 {100 * scores.cmc[0]:.1f}  mAP {100 * scores.mean_ap:.1f}")
    if probes.COVERED_CLIP not in results:
        typer.echo(f"No frames were covered, since some queries have fewer than {CLIP_FRAMES}.")


@app.command()
def embed(
    paths: Annotated[list[Path], Argument(help="Pictures, or folders of one person's frames. Each gives one row.")],
    output: Annotated[Path, Option(help="A .npz file, for `paths`, `embeddings` and `fingerprint`.")],
    weights: WeightsOption = None,
    frames: FramesOption = None,
) -> None:
    """Turn crops into unit vectors."""
    import numpy as np

    from maf_training.tracklet_files import tracklet_at

    _prepare(output, (".npz",))
    tracklets = [tracklet_at(path) for path in paths]
    embedder = Embedder(weights)
    embeddings = embedder.embed_tracklets(tracklet.crops(frames) for tracklet in _track(tracklets))
    np.savez(output, paths=[str(path) for path in paths], embeddings=embeddings, fingerprint=embedder.fingerprint)
    typer.echo(f"{output}: {len(embeddings)} x {embedder.dimension}")


@app.command()
def export(
    output: Annotated[Path, Argument(help="A .onnx file, or a .safetensors file for int8 weights.")],
    weights: WeightsOption = None,
    frames: Annotated[int, Option(min=1, max=CLIP_FRAMES, help="The frames in one ONNX input.")] = 1,
) -> None:
    """Write the network as ONNX, or as a checkpoint of a quarter of the size."""
    _prepare(output, (".onnx", ".safetensors"))
    if output.suffix != ".onnx" and frames != 1:
        raise InputError("--frames: applies to ONNX only; a checkpoint takes clips of any length")
    found = find_weights(weights)

    from maf_core.export import export_int8, export_onnx

    if output.suffix == ".onnx":
        export_onnx(found, output, frames)
    else:
        export_int8(found, output)
    typer.echo(f"{output}: {output.stat().st_size / 1e6:.1f} MB, fingerprint {found.fingerprint}")


@app.command()
def explain(
    query: Annotated[Path, Argument(help="A crop, or a folder of one person's frames.")],
    output: Annotated[Path, Option(help="The picture to draw.")],
    weights: WeightsOption = None,
    gallery: Annotated[Path | None, Option(help="Rank this folder's pictures and folders of frames.")] = None,
    top: Annotated[int, Option(min=1, max=50, help="How many matches to show.")] = 10,
) -> None:
    """Draw the part maps, key points and attention over a crop or a clip, and its best matches."""
    from maf_core.checkpoint import load_network
    from maf_training.explain import explain
    from maf_training.plots import plot_explanation
    from maf_training.retrieval import best_matches
    from maf_training.tracklet_files import gallery_at, tracklet_at

    _prepare(output, PICTURE_SUFFIXES)
    found, tracklet = find_weights(weights), tracklet_at(query)
    explanation = explain(load_network(found), tracklet.crops(CLIP_FRAMES))
    matches = []
    if gallery:
        matches = best_matches(Embedder(found.path).embed_tracklets, tracklet, gallery_at(gallery), _track)[:top]
    for rank, match in enumerate(matches, start=1):
        typer.echo(f"{rank:>2}  {match.similarity:.3f}  {match.tracklet.person}")
    plot_explanation(explanation, matches, output)
    typer.echo(output)


def _other_model(weights: str | None, overrides: Sequence[str]) -> "FoundEmbedder | None":
    """Returns a model that is no MAF checkpoint, as the pipeline would build it."""
    from maf_core.settings import apply_overrides, validate_settings
    from reid_pipeline.config import ModelConfig
    from reid_pipeline.embedding import find_embedder
    from reid_pipeline.modelfiles.files import graph_file

    apply_overrides(values := {"weights": weights}, [each.removeprefix("model.") for each in overrides])
    model = validate_settings(ModelConfig, values, "--set")
    if model.plugin or graph_file(model.weights):
        return find_embedder(model)
    if overrides:
        raise InputError("--set: is for an ONNX or OpenVINO file or a plugin; give MAF weights with --weights alone")
    return None


def _prepare(output: Path, suffixes: Sequence[str]) -> None:
    """Find out before the work whether its result has a place to go."""
    if output.suffix not in suffixes or output.is_dir():
        raise InputError(f"{output}: give the name of a file that ends in {' or '.join(suffixes)}")
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"{output.parent}: cannot be written to; choose another folder")


def _track(items: Sequence[T]) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, "embedding", console=console, transient=True, disable=not console.is_terminal)
