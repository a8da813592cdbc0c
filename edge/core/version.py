"""The installed version of cropstand."""

from functools import cache


@cache
def version() -> str:
    from importlib import metadata  # slow to import

    return metadata.version("cropstand")
