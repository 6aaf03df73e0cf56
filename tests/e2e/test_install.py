"""make install gives a copy that needs no checkout."""

import os
import subprocess

import pytest
from support.events import SYS_ENTER
from support.runner import BUILD, ROOT, run_script
from support.tracedat import Trace

SOURCE = """
    import os, sys, Core, EventClass, Util
    def raw_syscalls__sys_enter(id): print(Util.syscall_name(id))
    def trace_end(): print(Core.__file__, os.environ["PERF_EXEC_PATH"], *sys.path, sep="\\n")
"""


def make(target, **variables):
    """Takes the build as it is: other tests are using it."""
    build = variables["BUILD"] = os.path.relpath(BUILD, ROOT)
    command = ["make", "-s", "-C", ROOT, "-o", "all", "-o", f"{build}/python.mk", target]
    assignments = [f"{name}={value}" for name, value in variables.items()]
    subprocess.run([*command, *assignments], check=True, timeout=600)


def check_installed(binary, prefix):
    path = Trace().add(SYS_ENTER(id=1), ts=1).write()
    name, core, *folders = run_script(SOURCE, path, binary=binary).lines
    assert name == "write"
    assert core.startswith(str(prefix))
    assert [folder for folder in folders if folder.startswith(f"{ROOT}/")] == []


def test_prefix(tmp_path):
    make("install", PREFIX=tmp_path / "prefix")
    check_installed(tmp_path / "prefix/bin/kstrace", tmp_path / "prefix")

    (tmp_path / "link").symlink_to(tmp_path / "prefix/bin/kstrace")
    check_installed(tmp_path / "link", tmp_path / "prefix")


@pytest.mark.parametrize("stage_name", ["stage", "stage with spaces"])
def test_destdir(stage_name, tmp_path):
    prefix, stage = tmp_path / "prefix", tmp_path / stage_name
    make("install", PREFIX=prefix, DESTDIR=stage)
    assert not prefix.exists()
    (stage / prefix.relative_to("/")).rename(prefix)
    assert [file for file in stage.rglob("*") if not file.is_dir()] == []
    check_installed(prefix / "bin/kstrace", prefix)
