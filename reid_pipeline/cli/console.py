"""What the commands share: their arguments, the terminal and the exit statuses."""

import functools
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from maf_core.errors import InputError
from reid_pipeline.cli.logs import log, start_log

FILES_SKIPPED = 1
BAD_INPUT = 2
FAULT = 70  # EX_SOFTWARE
INTERRUPTED = 130

Cameras = Annotated[Path, typer.Argument(metavar="CAMERAS.yaml", help="The site's config.", show_default=False)]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, such as speed=fast.")
]
Only = Annotated[str | None, typer.Option("--cameras", metavar="ID,ID", help="Only these cameras.", show_default=False)]
Host = Annotated[str, typer.Option(help="The page's address. All but loopback need a token in REID_PIPELINE_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The page's port, or 0 for any free one.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier run left there.")]

# No markup, since users' names and paths must stay text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def explains_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input ends a command with one message and status 2. A traceback goes through the log, for its filter."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        start_log(err)
        try:
            command(**arguments)
        except InputError as error:
            log.error("%s", error)
            sys.exit(BAD_INPUT)
        except (typer.Exit, typer.Abort, typer.BadParameter, BrokenPipeError):
            raise
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name == "pyarrow":  # the runtime install leaves it out
                log.error("Parquet needs pyarrow; pip install pyarrow, or write CSV")
                sys.exit(BAD_INPUT)
            log.exception("This is a fault in reid-pipeline; please report it.")
            sys.exit(FAULT)

    return wrapped


@contextmanager
def stops_on_signal(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM end a run between two observations. A second Ctrl-C ends it at once."""

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def camera_ids(only: str | None) -> list[str] | None:
    return None if only is None else [name.strip() for name in only.split(",") if name.strip()]


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
