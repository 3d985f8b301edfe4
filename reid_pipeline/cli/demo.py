"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from reid_pipeline.cli.console import Overrides, Overwrite, out
from reid_pipeline.cli.run import process


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR")] = Path("demo"),
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Stage a short two-camera scene from a photo, and run the real pipeline on it."""
    from reid_pipeline.config import load_config
    from reid_pipeline.demo.montage import side_by_side
    from reid_pipeline.demo.stage import stage
    from reid_pipeline.results.folder import VIDEO
    from reid_pipeline.results.metrics import evaluate
    from reid_pipeline.runner.session import Options

    out.print("This scene is staged: two people, cut out of a photo, cross two drawn rooms. The pipeline is real.")
    config, results = load_config(stage(output), overrides or ()), output / "results"
    process(config, results, Options(overwrite), video=True)
    side_by_side({camera.id: results / VIDEO / f"{camera.id}.mp4" for camera in config.cameras}, output / "demo.mp4")
    out.print(f"IDF1 across both cameras: {evaluate(results, output)[1].idf1:.0f}")
    out.print(f"Watch {output / 'demo.mp4'}")
