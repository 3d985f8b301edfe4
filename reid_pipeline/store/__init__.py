"""The gallery's home: embedded or in Redis, behind one protocol."""

from pathlib import Path

from reid_pipeline.store.protocol import PREFIX, Store


def open_store(url: str | None, database: Path | str, fingerprint: str, prefix: str = PREFIX) -> Store:
    """Redis if there is a URL, and otherwise the SQLite file. Refuses a store that another model filled."""
    if url is None:
        from reid_pipeline.store.embedded import EmbeddedStore

        return EmbeddedStore(database, fingerprint)
    from reid_pipeline.store.redis import RedisStore

    return RedisStore(url, fingerprint, prefix=prefix)
