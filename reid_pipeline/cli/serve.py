"""`serve`."""

import threading

from reid_pipeline.cli.console import Host, Overrides, Port, out, stops_on_signal
from reid_pipeline.cli.options import Edited, Folder


def serve(
    results: Folder, host: Host = "127.0.0.1", port: Port = 8000, cameras: Edited = None, overrides: Overrides = None
) -> None:
    """Look at results in the browser: cameras, people, search, counts, corrections, zones and calibration."""
    from reid_pipeline.results.settings import SHOWING, results_config
    from reid_pipeline.web.server import listen, serving

    config = results_config(results, overrides or (), SHOWING, cameras)
    stop = threading.Event()
    with stops_on_signal(stop), listen(host, port) as listener, serving(listener, results, config, file=cameras) as url:
        out.print(f"Page: {url}\nCtrl-C ends it.")
        while not stop.wait(1):  # on Windows a signal does not interrupt a wait
            pass
