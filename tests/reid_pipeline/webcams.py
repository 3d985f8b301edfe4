"""Cameras that speak HTTP on loopback, and whose faults a test can switch on."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from itertools import count

import numpy as np
import supervision as sv
from PIL import Image

RATE_FPS = 10


class Webcam(ThreadingHTTPServer):
    """Sends multipart JPEG of a flickering room, at any path. `/file` is the bytes of `file`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        self.size, self.status, self.is_stalled, self.file = (160, 120), 200, False, b""
        self.requests = []  # each one's Authorization


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        camera.requests.append(self.headers["Authorization"])
        self.send_response(status := camera.status)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        if self.path != "/file":
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            if self.path == "/file":
                self.wfile.write(camera.file)
                return
            started_s = time.monotonic()
            for number in count(1):
                if not status == camera.status == 200:
                    return
                if not camera.is_stalled:
                    Image.new("RGB", camera.size, (50 * number % 250, 90, 90)).save(jpeg := BytesIO(), "JPEG")
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % jpeg.tell()
                    self.wfile.write(head + jpeg.getvalue() + b"\r\n")
                time.sleep(max(started_s + number / RATE_FPS - time.monotonic(), 0))

    def log_message(self, *_):
        pass


@contextmanager
def serving_webcam():
    with Webcam() as camera:
        threading.Thread(target=camera.serve_forever, args=(0.02,), daemon=True).start()
        yield camera
        camera.status = 503
        camera.shutdown()


def somebody(_):
    """A detector."""
    return sv.Detections(np.array([[20.0, 10, 60, 100]]), confidence=np.array([0.9]))


def until(condition):
    deadline_s = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "the condition never came true"
        time.sleep(0.02)
    return found
