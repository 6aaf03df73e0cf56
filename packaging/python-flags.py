"""Prints, as make variables, how to build against the Python that runs this.

The argument is PYTHON_LINK: static, shared or auto.
"""

import os
import sys
import sysconfig


def setting(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")


def static_library() -> str:
    return os.path.join(setting("LIBPL"), f"libpython{setting('LDVERSION')}.a")


def prefers_static() -> bool:
    """Debian's static library runs Python code about a quarter faster than its shared one.

    Elsewhere a static library may be built for another compiler, so it is the last resort.
    """
    shared = os.path.join(setting("LIBDIR"), f"libpython{setting('LDVERSION')}.so")
    is_debians = sys.base_prefix == "/usr" and os.path.exists("/etc/debian_version")
    return os.path.exists(static_library()) and (is_debians or not os.path.exists(shared))


def static_flags() -> str:
    needs = dict.fromkeys(word for word in setting("MODLIBS").split() if word[:2] in ("-l", "-L"))
    # Extension modules find Python's functions in the program itself, so it must have them all.
    return (
        f"-no-pie -Wl,--export-dynamic -Wl,--whole-archive {static_library()} "
        f"-Wl,--no-whole-archive {' '.join(needs)}"
    )


def shared_flags() -> str:
    directory = setting("LIBDIR")
    # RPATH, unlike RUNPATH, also holds for the libraries of libraries. Otherwise libarchive brings
    # in the system's libstdc++, and conda's modules, which need their newer one, do not load.
    run_path = f"-Wl,--disable-new-dtags,-rpath,{directory}"
    if directory.startswith("/usr/lib"):
        run_path = ""
    return f"-L{directory} {run_path} -lpython{setting('LDVERSION')}"


if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("kstrace needs Python 3.9 or newer; pick one with make PYTHON=...")
    is_static = sys.argv[1] == "static" or (sys.argv[1] == "auto" and prefers_static())
    library = static_flags() if is_static else shared_flags()
    print(f"PYTHON_CFLAGS := -isystem {sysconfig.get_path('include')}")
    print(f"PYTHON_LIBS := {library} {setting('LIBS')} {setting('SYSLIBS')}")
    print(f"PYTHON_PROGRAM := {sys.executable}")
    print(f"PYTHON_MODULE_SUFFIX := {setting('EXT_SUFFIX')}")
