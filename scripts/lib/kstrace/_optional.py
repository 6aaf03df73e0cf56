"""Packages that only some features need."""

import importlib
import sys
from typing import Any

# Debian's name, if it has the package, then pip's.
_PACKAGES = {
    "dask": ("python3-dask", "'dask[dataframe]'"),
    "pyarrow": (None, "pyarrow"),
}


def require(module: str, feature: str) -> Any:
    """Imports the module, or raises an ImportError whose one line says how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
    debian, pip = _PACKAGES.get(package, (f"python3-{package}", package))
    ways = [f"apt-get install {debian}"] if debian and sys.base_prefix == "/usr" else []
    ways.append(f"pip install {pip}")
    python = f"Python {sys.version_info.major}.{sys.version_info.minor} ({sys.executable})"
    raise ImportError(
        f"{feature} needs {package}, which {python} lacks; install it with: {', or '.join(ways)}",
        name=package,
    )
