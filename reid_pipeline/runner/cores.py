"""Leaving the cores to the cameras."""

from contextlib import AbstractContextManager

from threadpoolctl import threadpool_limits


def one_blas_thread() -> AbstractContextManager:
    """NumPy's other threads spin after each of the linker's small products, which costs a tenth of a run's time."""
    return threadpool_limits(1, "blas")
