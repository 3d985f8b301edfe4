"""Finding a dataset's files among whatever else its folders hold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scipy.io.matlab import MatReadError

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


class LayoutError(Exception):
    """What is wrong with a dataset's folder. `read_dataset` adds the layout that it should have."""


def listing(folder: Path) -> list[Path]:
    """Without hidden entries, and in natural order: 2.jpg comes before 10.jpg."""
    if not folder.is_dir():
        raise LayoutError(f"{folder.name}/ is missing")
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(shown, key=lambda path: (re.sub(r"\d+", lambda run: run[0].zfill(20), path.name), path.name))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.is_dir()]


def pictures(folder: Path) -> tuple[Path, ...]:
    return tuple(path for path in listing(folder) if path.suffix.lower() in PICTURE_SUFFIXES)


def some_pictures(folder: Path) -> tuple[Path, ...]:
    """For a folder that a protocol cannot do without."""
    if found := pictures(folder):
        return found
    raise LayoutError(f"{folder.name}/ holds no pictures")


def locate(root: Path, *names: str) -> Path:
    """The shallowest entry with one of these names. Copies of a dataset nest it up to two folders deep."""
    for above in ("", "*/", "*/*/"):
        for name in names:
            if found := [path for path in sorted(root.glob(above + name)) if "__MACOSX" not in path.parts]:
                return found[0]
    raise LayoutError(f"{' or '.join(names)} is missing")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Blame this file if it cannot be read, or does not hold what the code inside takes from it."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, MatReadError) as error:
        raise LayoutError(f"{path.name} is not as published ({type(error).__name__}: {error})") from None
