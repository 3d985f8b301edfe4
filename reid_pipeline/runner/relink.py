"""Opening a finished run again, with no video and no model."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from maf_core import InputError
from maf_core.settings import apply_overrides, validate_settings
from reid_pipeline.config import Config
from reid_pipeline.results import folder
from reid_pipeline.runner.site import Site
from reid_pipeline.store import open_store


@contextmanager
def reopen_site(results: Path, overrides: Sequence[str]) -> Iterator[Site]:
    """With the config that the run stored. That holds no password, so a Redis that wants one needs `store=` again."""
    with closing(folder.open_results(results)) as database, folder.locked(results):
        if (settings := database.meta().get("settings")) is None:
            raise InputError(f"{results}: its run never started; run it again")
        fingerprint = settings["model"]["weights"]
        del settings["period"]
        apply_overrides(settings, overrides)
        config = validate_settings(Config, settings, str(results))
        with (
            closing(open_store(config.store, results / folder.DATABASE, fingerprint)) as store,
            closing(Site(config, results, database, store)) as site,
        ):
            yield site
