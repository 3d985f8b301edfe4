"""A full disk, on any machine."""

import resource
from contextlib import contextmanager


@contextmanager
def room_for(size):
    """Makes a write past this many bytes of any file fail. Python ignores the SIGXFSZ that comes with it.

    Leave it before the test ends, and never in a fixture: pytest's own output may be a longer file.
    """
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
