"""The kinds of bad input that callers tell apart."""

from maf_core import InputError


class NotFoundError(InputError):
    """The results hold no such person, camera, correction or picture."""
