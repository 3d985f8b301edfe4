"""Whether viewers slow a live run.

python -m benchmarks.viewer URL

URL is the page of a `run --serve` on this machine. The run is watched in turns by nobody, by viewers that ask for
pictures and never read them, and by one that follows every camera as the page does.
"""

import argparse
import socket
import time
from collections import defaultdict
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import numpy as np

TURNS = 4
TURN_S = 10
POLL_S = 0.4  # as the page waits between pictures
STALLED_VIEWERS = 8
UNREAD_PICTURES = 200  # more than a connection's buffers hold


def stall(client: httpx.Client, path: str) -> socket.socket:
    line = socket.create_connection((client.base_url.host, client.base_url.port))
    line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    line.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * UNREAD_PICTURES)
    return line


def watch(client: httpx.Client, followed: list[str]) -> tuple[float, float, float]:
    """Frames looked at and dropped in a second, and the median delay in seconds."""
    first, start, delays_s = client.get("/api/cameras").json(), time.monotonic(), []
    last = first
    while time.monotonic() - start < TURN_S:
        time.sleep(POLL_S)
        for path in followed:
            client.get(path).raise_for_status()
        last = client.get("/api/cameras").json()
        delays_s += [camera["delay_s"] for camera in last]
    frames, dropped = (sum(c[key] for c in last) - sum(c[key] for c in first) for key in ("frames", "dropped"))
    elapsed_s = time.monotonic() - start
    return frames / elapsed_s, dropped / elapsed_s, float(np.median(delays_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    figures = defaultdict(list)
    with httpx.Client(base_url=parser.parse_args().url, timeout=None, trust_env=False) as client:
        views = [f"/api/cameras/{quote(camera['camera'])}/view" for camera in client.get("/api/cameras").json()]
        for _ in range(TURNS):
            figures["nobody"].append(watch(client, []))
            with ExitStack() as lines:
                for n in range(STALLED_VIEWERS):
                    lines.enter_context(stall(client, views[n % len(views)]))
                figures[f"{STALLED_VIEWERS} stalled viewers"].append(watch(client, []))
            figures["one following"].append(watch(client, views))
    alone_fps = np.mean(figures["nobody"], axis=0)[0]
    for name, turns in figures.items():
        rate_fps, dropped, delay_s = np.mean(turns, axis=0)
        rate = f"{rate_fps:.1f} frames/s ({rate_fps / alone_fps:.2f})"
        rate += f", by turn {' '.join(f'{turn[0]:.1f}' for turn in turns)}"
        print(f"{name}: {rate}, {dropped:.1f} dropped, {delay_s:.2f} s behind")


if __name__ == "__main__":
    main()
