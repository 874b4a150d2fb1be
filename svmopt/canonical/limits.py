"""Refusing work that cannot fit in memory, before any of it is allocated."""

import psutil

from ..errors import TooLargeError

_ALWAYS_FITS = 50e6


def usable_memory() -> float:
    """Bytes that one request may take: most of what is free, within the process's and container's caps."""
    free = float(psutil.virtual_memory().available)
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, cap - process.memory_info().vms)
    try:
        with open("/sys/fs/cgroup/memory.max") as file:
            free = min(free, float(file.read()) - process.memory_info().rss)
    except (OSError, ValueError):  # no container, or "max"
        pass
    return 0.8 * free


def require_memory(size: float, what: str, alternative: str) -> None:
    if size > _ALWAYS_FITS and size > (usable := usable_memory()):
        raise TooLargeError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB is usable. " + alternative
        )
