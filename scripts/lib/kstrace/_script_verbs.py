"""kstrace script record, and kstrace script report. Each ends by executing another command."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

from _kstrace import UsageError

from . import _recorders

RECORDERS = ("trace-cmd", "perf")
FLAGS = ("-a", "-g", "-q", "-T")  # the usual options of the recorders that take no value
PERF_HOMES = [
    f"{prefix}/{lib}/perf-core" for prefix in ("/usr", "/usr/local") for lib in ("libexec", "lib")
]
HELP = {
    "record": """\
usage: kstrace script record NAME [options] [recorder's options] [-- command]

Records the events that a script needs, until the command ends or you press Ctrl-C.
NAME is a ready-made script, one of perf's, or a file with a "Record:" paragraph.

  --with RECORDER   trace-cmd or perf (default: the first that is installed and able;
                    perf for perf's scripts)
  --dry-run         print the command instead of running it

examples:
  sudo kstrace script record critical-path -- make
  sudo kstrace script record syscall-counts -o calls.data -- sleep 5
""",
    "report": """\
usage: kstrace script report NAME [script's arguments] [options] [-- script's options]

Runs a ready-made script, or one of perf's, on trace.dat, perf.data or the trace of -i.
The options are those of `kstrace script`. A ready-made script takes all that `kstrace NAME` does.

examples:
  kstrace script report syscall-counts bash -i calls.data
""",
}


class Script(NamedTuple):
    path: Path
    is_ready_made: bool = False
    is_perfs: bool = False


def _program() -> Path:
    return Path("/proc/self/exe").resolve()


def _find(name: str) -> Script:
    if name.endswith(".py") and os.path.isfile(name):
        return Script(Path(name))
    file = f"scripts/python/{name.removesuffix('.py')}.py"
    if (path := _program().parent / file).is_file():
        return Script(path, is_ready_made=True)
    for home in filter(None, [os.environ.get("PERF_EXEC_PATH"), *PERF_HOMES]):
        if (path := Path(home, file)).is_file():
            return Script(path, is_perfs=True)
    raise UsageError(
        f"cannot find the script {name}; `kstrace script -l` lists the ready-made ones, "
        "and PERF_EXEC_PATH can say where perf's are"
    )


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


def _say(message: str) -> None:
    print(f"kstrace: {message}", file=sys.stderr, flush=True)


def _exec(command: list[str]) -> NoReturn:
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


def _with_output(given: list[str]) -> list[str]:
    """Without -o, perf would write the recording to its stdout if that is a pipe."""
    has_output = any(word.startswith(("-o", "--output")) for word in given)
    return given if has_output else ["-o", "perf.data", *given]


def _perfs_command(
    script: Script, recorders: list[str], given: list[str], workload: list[str]
) -> list[str]:
    """perf's scripts come with a shell script that records for them."""
    path = script.path.parent / "bin" / f"{script.path.stem}-record"
    if not path.is_file():
        raise UsageError(f"perf does not say what to record for {script.path.stem}")
    source = re.sub(r"(?m)^#.*", "", path.read_text(errors="replace"))
    if "perf" in recorders:
        words = [*_with_output(given), *workload]
        unsafe = [word for word in words if not word or re.search(r"[\s*?\[]", word)]
        if unsafe and '"$@"' not in source:
            raise UsageError(
                f"{path} would split or expand '{unsafe[0]}'; put the command in a file"
            )
        return ["/bin/sh", str(path), *words]
    events = re.findall(r"\b\w+:\w+", source.partition("||")[0])
    if not events:
        raise UsageError(f"only perf can record for {script.path.stem}")
    return ["trace-cmd", "record", *given, *_recorders.options_for("trace-cmd", events), *workload]


def _own_command(
    script: Script, recorders: list[str], given: list[str], workload: list[str]
) -> list[str]:
    choices = _recorders.alternatives(script.path.read_text(errors="replace"))
    if not choices:
        raise UsageError(f'{script.path.name} has no "Record:" paragraph that names its events')
    problems = []
    for choice, recorder in itertools.product(choices, recorders):
        missing = _recorders.missing_events(choice)
        left = [word for word in choice if word not in missing]
        try:
            if choice[0] in missing:
                raise UsageError(f"this kernel has no event {choice[0]}")
            options = _recorders.options_for(recorder, left)
        except UsageError as problem:
            problems.append(str(problem))
            continue
        if missing:
            _say(f"this kernel lacks {', '.join(missing)}; recording the rest")
        return [
            recorder,
            "record",
            *(_with_output(given) if recorder == "perf" else given),
            *options,
            *workload,
        ]
    raise UsageError("; ".join(dict.fromkeys(problems)))


def _without_command(words: list[str]) -> tuple[list[str], list[str]]:
    """perf takes a command without `--` too. A word after most options is their value."""
    for index, (before, word) in enumerate(zip(["", *words], words)):
        may_be_value = before.startswith("-") and "=" not in before and before not in FLAGS
        if not word.startswith("-") and not may_be_value:
            return words[:index], words[index:]
    return words, []


def _record(script: Script, words: list[str]) -> None:
    """The user's options come first, since trace-cmd's -B applies to the events after it."""
    given, workload = _split(words)
    recorders = [name for name in RECORDERS if shutil.which(name)]
    options, is_dry, rest = [], False, iter(given)
    for word in rest:
        if word == "--dry-run":
            is_dry = True
        elif word.partition("=")[0] == "--with":
            chosen = word.partition("=")[2] or next(rest, "")
            if chosen not in RECORDERS:
                raise UsageError(f"--with takes trace-cmd or perf, not '{chosen}'")
            if not shutil.which(chosen):
                raise UsageError(f"{chosen} is not installed")
            recorders = [chosen]
        else:
            options.append(word)
    if not workload:
        options, workload = _without_command(options)
    if not recorders:
        raise UsageError("recording needs trace-cmd or perf, and neither is installed")
    make = _perfs_command if script.is_perfs else _own_command
    command = make(script, recorders, options, ["--", *workload] if workload else [])
    if is_dry:
        print(shlex.join(command))
        return
    _say(shlex.join(command))
    if "perf.data" in command and os.path.exists("trace.dat"):
        _say("there is a trace.dat here too, so read this recording with -i perf.data")
    _exec(command)


def _report(script: Script, words: list[str]) -> None:
    if script.is_ready_made:
        _exec([str(_program()), script.path.stem, *words])
    given, last = _split(words)
    first = list(itertools.takewhile(lambda word: not word.startswith("-"), given))
    options = given[len(first) :]
    _exec([str(_program()), "script", "-s", str(script.path), *options, "--", *first, *last])


def main(verb: str, name: str = "", *words: str) -> None:
    if os.environ.get("PERF_EXEC_PATH") == str(_program().parent):
        del os.environ["PERF_EXEC_PATH"]  # kstrace set it, and it would mislead perf
    if name in ("-h", "--help") or (verb == "record" and words[:1] == ("--help",)):
        print(HELP[verb], end="")
        return
    try:
        if not name or name.startswith("-"):
            raise UsageError(f"the name of a script must follow `{verb}`")
        (_record if verb == "record" else _report)(_find(name), list(words))
    except UsageError as error:
        _say(f"{error}\nSee `kstrace script {verb} --help`.")
        sys.exit(2)
    except OSError as error:
        _say(str(error))
        sys.exit(1)
