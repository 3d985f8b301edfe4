"""The linker over the store: observations in, one commit out."""

from collections.abc import Callable

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.store.protocol import Commit, LeaseLost, Store
from reid_pipeline.types import Event

BATCH = 64


class LinkService:
    """Every process that feeds a store has one. Whichever holds the lease links; the others stand by."""

    def __init__(self, store: Store, site: SiteConfig) -> None:
        self._store, self._site = store, site
        self._held: tuple[int, Linker] | None = None

    def step(self) -> bool:
        """Link some of what is waiting. False if nothing was, or if another process has the lease."""
        if (token := self._store.acquire()) is None or not (pending := self._store.pending(BATCH)):
            return False

        def link(linker: Linker) -> list[Event]:
            return [event for _, observation in pending for event in linker.link(observation)]

        return self._commit(token, pending[-1][0], link)

    def amend(self, change: Callable[[Linker], list[Event]]) -> bool:
        """Commit a change to the gallery that no observation caused. False if another process has the lease."""
        token = self._store.acquire()
        return token is not None and self._commit(token, None, change)

    def _commit(self, token: int, position: int | None, change: Callable[[Linker], list[Event]]) -> bool:
        # The linker is kept only once its commit has landed. After any failure it is rebuilt from the store.
        held, self._held = self._held, None
        linker = held[1] if held and held[0] == token else Linker(self._site, self._store.load())
        events = change(linker)
        try:
            self._store.commit(Commit(token, position, linker.take_changes(), events))
        except LeaseLost:
            return False
        self._held = token, linker
        return True
