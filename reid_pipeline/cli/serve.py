"""`serve`."""

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

from reid_pipeline.cli.console import Overrides, out
from reid_pipeline.cli.looking import Edited, Folder

Host = Annotated[str, typer.Option(help="The page's address. All but loopback need a token in REID_PIPELINE_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The page's port, or 0 for any free one.")]


def serve(
    results: Folder, host: Host = "127.0.0.1", port: Port = 8000, cameras: Edited = None, overrides: Overrides = None
) -> None:
    """Look at results in the browser: cameras, people, search, counts, corrections and calibration."""
    from reid_pipeline.insight.site import results_config
    from reid_pipeline.web.server import listen, serving

    config = results_config(results, cameras, overrides or ())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), listen(host, port) as listener, serving(listener, results, config) as url:
        out.print(f"Page: {url}\nCtrl-C ends it.")
        while True:
            time.sleep(60)
