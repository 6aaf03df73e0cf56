"""Prints, as make variables, how to build against the Python that runs this."""

import sys
import sysconfig


def setting(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")


def embedding_flags() -> str:
    library = f"-lpython{setting('LDVERSION')}"
    folder = setting("LIBDIR")
    needs = f"{setting('LIBS')} {setting('SYSLIBS')}"
    run_path = "" if folder.startswith("/usr/lib") else f"-Wl,-rpath,{folder}"
    # Extension modules find a static libpython's functions in the program itself.
    return f"-L{folder} -L{setting('LIBPL')} {run_path} {library} {needs} -Wl,--export-dynamic"


if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("kstrace needs Python 3.9 or newer; pick one with make PYTHON=...")
    print(f"PYTHON_CFLAGS := -isystem {sysconfig.get_path('include')}")
    print(f"PYTHON_LIBS := {embedding_flags()}")
    print(f"PYTHON_PROGRAM := {sys.executable}")
    print(f"PYTHON_MODULE_SUFFIX := {setting('EXT_SUFFIX')}")
