"""make install gives a copy that needs no checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.events import SYS_ENTER
from support.installed import check_commands
from support.runner import BINARY, BUILD, ROOT, environment, kstrace, python_environment, run_script
from support.tracedat import Trace

LONG_OPTION = r"--[a-z][a-z0-9_-]*"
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
    subprocess.run([*command, *assignments], env=environment(), check=True, timeout=600)


def check_installed(binary, prefix):
    path = Trace().add(SYS_ENTER(id=1), ts=1).write()
    name, core, *directories = run_script(SOURCE, path, binary=binary).lines
    assert name == "write"
    assert core.startswith(str(prefix))
    assert [directory for directory in directories if directory.startswith(f"{ROOT}/")] == []


def check_commands_under(prefix):
    env = {**python_environment(), "PYTHONPATH": prefix / "lib/kstrace/python"}
    check_commands(prefix / "bin/kstrace", sys.executable, env)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("BUILD_PACKAGES=kstrace-absent", "missing: kstrace-absent"), ("PYTHON=false", "Error 1")],
)
def test_a_build_that_cannot_start_gives_only_the_reason(setting, reason, tmp_path):
    if not shutil.which("dpkg-query"):
        pytest.skip("needs Debian")
    arguments = "-C", ROOT, f"BUILD={tmp_path}/build", setting
    result = kstrace(*arguments, binary=shutil.which("make"), status=2)
    assert reason in result.stderr
    assert "No such file" not in result.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    make("install", PREFIX=directory)
    return directory


def test_prefix(prefix, tmp_path):
    check_installed(prefix / "bin/kstrace", prefix)
    check_commands_under(prefix)

    (tmp_path / "link").symlink_to(prefix / "bin/kstrace")
    check_installed(tmp_path / "link", prefix)


def test_destdir_with_spaces_and_a_tilde_that_the_shell_left(tmp_path):
    prefix, stage = tmp_path / "my tools", tmp_path / "stage with spaces"
    make("install", PREFIX="~/my tools", DESTDIR="~/stage with spaces", HOME=tmp_path)
    assert not prefix.exists()
    (stage / prefix.relative_to("/")).rename(prefix)
    assert [file for file in stage.rglob("*") if not file.is_dir()] == []
    check_installed(prefix / "bin/kstrace", prefix)


def test_uninstall_leaves_no_file(prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "prefix", symlinks=True)
    make("uninstall", PREFIX=tmp_path / "prefix")
    assert [file for file in (tmp_path / "prefix").rglob("*") if not file.is_dir()] == []


def complete(*words):
    script = """
        source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _kstrace "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}"
    """
    source = ROOT / "packaging/bash-completion"
    return kstrace("-c", script, source, BINARY, *words, binary="/bin/bash").lines


def listed_options(help_text):
    """The long options in the left column, which ends at two spaces or at a word of prose."""
    columns = re.findall(r"(?m)^ {2,6}(-\S+(?: (?![a-z])\S+| python,)*)", help_text)
    return set(re.findall(LONG_OPTION, " ".join(columns)))


def test_manual_pages_and_completion_have_every_command_and_option(prefix):
    commands = re.findall(r"(?m)^  ([a-z]+)  ", kstrace("--help").stdout)
    commands += [script.stem for script in ROOT.glob("scripts/*.py")]
    assert {"sql", "critical-path"} <= set(commands) <= set(complete(""))
    for command in commands:
        page = prefix / f"share/man/man1/kstrace-{command}.1"
        shown = subprocess.run(
            ["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True
        )
        assert (shown.returncode, shown.stderr) == (0, "")
        assert [line for line in shown.stdout.splitlines() if len(line) > 80] == [], command
        help_text = kstrace(command, "--help").stdout
        options = set(re.findall(LONG_OPTION, help_text))
        assert options <= set(re.findall(LONG_OPTION, shown.stdout)), command
        assert "--kallsyms" in listed_options(help_text)
        assert listed_options(help_text) == set(complete(command, "--")), command


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["sc"], ["script"]),
        (["script", "--max"], ["--max-stack"]),
        (["script", "--reader", "l"], ["libtracecmd"]),
        (["script", "-s", "export-to-j"], ["export-to-jsonl"]),
        (["script", "-s", "mi"], ["mine.py"]),
        (["wake"], ["wakeup-latency"]),
        (["flame", "--o"], ["--off-cpu", "--output"]),
        (["flame", "--sym"], ["--symbols", "--symfs"]),
        (["info", "--vm"], ["--vmlinux"]),
        (["info", "--j"], ["--json"]),
        (["script", "--", "--max"], [""]),
    ],
)
def test_bash_completion(words, expected):
    Path("mine.py").touch()
    assert complete(*words) == expected


@pytest.mark.skipif(
    sys.executable != "/usr/bin/python3" or not shutil.which("dpkg-deb"),
    reason="the package is for Debian's Python",
)
@pytest.mark.long
def test_debian_package(tmp_path):
    make(
        "deb",
        DEB_DIRECTORY=tmp_path,
        MAKE=f"make -o all -o {os.path.relpath(BUILD, ROOT)}/python.mk",
    )
    (package,) = tmp_path.glob("kstrace_*.deb")
    depends = subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    assert "libtracecmd1" in depends
    assert "libarchive13" in depends
    assert f"python3 (>= 3.{sys.version_info.minor}~)" in depends
    subprocess.run(["dpkg-deb", "-x", package, "root"], check=True)
    check_installed(tmp_path / "root/usr/bin/kstrace", tmp_path / "root/usr")
    check_commands_under(tmp_path / "root/usr")
