"""`prepare`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from reid_pipeline.cli.console import Overrides, err, out


def prepare(
    cameras: Annotated[
        Path | None, typer.Argument(metavar="[CAMERAS.yaml]", help="The site's config. By default, the default models.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The models' folder.")] = Path("models"),
    overrides: Overrides = None,
) -> None:
    """Write a site's models as files, which run with no torch, no ultralytics and no network."""
    from maf_core.settings import apply_overrides, validate_settings
    from reid_pipeline.config import Config, load_config
    from reid_pipeline.maintenance import prepare
    from reid_pipeline.modelfiles.prepared import VARIABLE

    if cameras:  # a machine that builds an image has none of the site's passwords
        config = load_config(cameras, ["store=null", "sinks=[]", *(overrides or ())])
    else:
        apply_overrides(values := {"cameras": [{"id": "any", "source": "any"}]}, overrides or ())
        config = validate_settings(Config, values, "--set")
    with err.status("Preparing the models, which takes a minute."):
        models = prepare.prepare(config, (cameras.parent if cameras else Path()).resolve(), output)
    for model in models:
        out.print(f"{output / model.file}: {model.name or 'the default'}")
    out.print(f"To run the same config from these files: export {VARIABLE}={shlex.quote(str(output.resolve()))}")
