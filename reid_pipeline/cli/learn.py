"""`export-dataset` and `reembed`, which come before and after `maf adapt`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from maf_core.errors import InputError
from reid_pipeline.cli.console import Overrides, counted, err, out


def export_dataset(
    results: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")] = Path("dataset"),
) -> None:
    """Write the crops of confidently linked tracks as a model-labelled dataset, for `maf adapt`."""
    from reid_pipeline.maintenance import dataset

    with err.status("Weighing the links."):
        made = dataset.export_dataset(results, output)
    out.print(
        f"{counted(made.people, 'person', 'people')}, {made.in_several_cameras:,} of them in several cameras: "
        f"{counted(made.tracks, 'track')} and {counted(made.crops, 'crop')}, model-labelled.\n"
        f"Left out as doubtful: {counted(made.doubtful_tracks, 'track')} and {counted(made.doubtful_people, 'id')}.\n"
        f"Dataset: {output}\n"
        "It is a copy, which `forget` and retention do not reach. Delete it once it has served."
    )


def reembed(
    results: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A results folder, or all that share one Redis.")
    ],
    overrides: Overrides = None,
    drop_uncropped: Annotated[
        bool, typer.Option("--drop-uncropped", help="Go on even if that costs the embeddings of clips with no crops.")
    ] = False,
) -> None:
    """Move results and their gallery to the weights of --set model.weights=FILE, or the bundled ones. Ids are kept."""
    from rich.progress import Progress

    from reid_pipeline.embedding import find_embedder
    from reid_pipeline.maintenance.reembed import Move
    from reid_pipeline.results.settings import MODEL, STORE, results_config

    overrides = ["model.weights=null", *(overrides or ())]  # so the results' own model is not the default
    model = results_config(results[0], overrides, (*MODEL, *STORE)).model
    found = find_embedder(model)
    weights = f"{model.weights or model.plugin or 'the bundled weights'} ({found.fingerprint})"
    with ExitStack() as resources:
        move = Move(results, overrides, found.fingerprint, resources)
        if not move.is_needed:
            out.print(f"Nothing to do: the embeddings are already those of {weights}.")
            return
        uncropped = (
            f"{counted(move.uncropped_clips, 'clip')} and {move.uncropped_sightings:,} of the gallery's sightings"
        )
        loses = move.uncropped_clips or move.uncropped_sightings
        if loses and not drop_uncropped:
            raise InputError(
                f"{uncropped} have no stored crops, so they would keep their ids but could no longer be matched or "
                "searched by appearance; name any other results folders of this gallery too, or give --drop-uncropped"
            )
        with err.status("Loading the model. Its first use on a machine compiles it, which takes a minute."):
            embedder = found.load()
        with Progress(console=err, disable=not err.is_terminal) as bar:
            task = bar.add_task("Embedding", total=move.clips)
            move.run(embedder.embed_tracklets, lambda clips: bar.advance(task, clips))
    out.print(
        f"Moved {counted(move.clips, 'clip')} to {weights}, with all ids kept. Run with those weights from now on."
    )
    if loses:
        out.print(f"{uncropped} had no crops, and now have no embedding.")
