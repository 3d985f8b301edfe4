"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message gives the place, the cause and the remedy."""
