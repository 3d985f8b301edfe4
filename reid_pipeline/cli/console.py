"""What the commands share: their arguments, the terminal and the exit statuses."""

import functools
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from maf_core.errors import InputError

FILES_SKIPPED = 1
BAD_INPUT = 2
INTERRUPTED = 130

Cameras = Annotated[Path, typer.Argument(metavar="CAMERAS.yaml", help="The site's config.", show_default=False)]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, such as speed=fast.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier run left there.")]

# No markup, since users' names and paths must stay text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(f"{record.levelname.lower()}: {record.getMessage()}", style="yellow")


def explains_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input ends a command with one message and status 2."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        logger = logging.getLogger("reid_pipeline")
        logger.handlers, logger.propagate = [_Warnings()], False
        try:
            command(**arguments)
        except InputError as error:
            err.print(f"error: {error}", style="red")
            sys.exit(BAD_INPUT)

    return wrapped


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
