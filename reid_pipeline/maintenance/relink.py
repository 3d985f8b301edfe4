"""Opening a finished run again, with no video and no model."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from maf_core import InputError
from maf_core.settings import apply_overrides, validate_settings
from reid_pipeline.config import Config
from reid_pipeline.linking.site import Site
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Store


@contextmanager
def reopen_store(results: Path, database: ResultsDatabase, overrides: Sequence[str]) -> Iterator[tuple[Config, Store]]:
    """With the config that the run stored. That holds no password, so a Redis that wants one needs `store=` again."""
    if (settings := database.meta().get("settings")) is None:
        raise InputError(f"{results}: its run never started; run it again")
    fingerprint, stored_url = settings["model"]["weights"], settings.get("store")
    settings.pop("period", None)
    apply_overrides(settings, overrides)
    config = validate_settings(Config, settings, str(results))
    try:
        store = open_store(config.store, results / folder.DATABASE, fingerprint, config.store_prefix)
    except InputError as error:
        if config.store is None or config.store != stored_url:
            raise
        raise InputError(
            f"{error}. Results keep no password or option: give the whole URL with --set store=URL"
        ) from None
    with closing(store):
        yield config, store


@contextmanager
def reopen_site(results: Path, overrides: Sequence[str]) -> Iterator[Site]:
    with (
        closing(folder.open_results(results)) as database,
        folder.locked(results),
        reopen_store(results, database, overrides) as (config, store),
        closing(Site(config, results, database, store)) as site,
    ):
        yield site
