"""The one error that is the user's to fix."""

from importlib.util import find_spec


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message gives the place, the cause and the remedy."""


def require(model: str, *modules: str) -> None:
    """Refuses a model whose libraries are not installed, as in the runtime install."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"{model}: needs {' and '.join(missing)}, which this install lacks; write the models as files with "
            "`reid-pipeline prepare` in a full install, and name their folder in REID_PIPELINE_MODELS"
        )
