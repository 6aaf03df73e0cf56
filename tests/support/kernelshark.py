"""Runs the real KernelShark on a display of its own, and reads the screen."""

import contextlib
import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np

from .runner import TIMEOUT, environment

MARKER_COLOURS = (0x008000, 0x008080)


@contextlib.contextmanager
def _running(*command, env=None, **options):
    env = environment({**(env or {}), "LD_PRELOAD": None})
    with subprocess.Popen(command, env=env, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _pixels(path: Path):
    """The screen, which Xvfb keeps in the format of xwd."""
    content = path.read_bytes()
    width, height = struct.unpack_from(">II", content, 16)
    return np.frombuffer(content[-4 * width * height :], "u4").reshape(height, width) & 0xFFFFFF


def _positions(pixels):
    """The time axis is the longest black line above the plots, and a marker is an upright one."""
    window = pixels[:, : (pixels[0] != 0).sum()][: (pixels[:, 0] != 0).sum() // 2]
    if not window.size:
        return None
    axis_row = (window == 0).sum(axis=1).argmax()
    axis = np.flatnonzero(window[axis_row] == 0)
    heights = [(window[axis_row:] == colour).sum(axis=0) for colour in MARKER_COLOURS]
    if len(axis) < 200 or min(height.max() for height in heights) < 40:
        return None
    return tuple((height.argmax() - axis[0]) / (axis[-1] - axis[0]) for height in heights)


def marker_positions(session) -> tuple:
    """Where markers A and B are drawn, from 0 at the left of the time axis to 1 at its right."""
    home = Path("kernelshark").absolute()
    home.mkdir(0o700)
    # What the tick in its notice to root sets.
    (home / "setting.ini").write_text("[General]\nnoRootWarn=true\n")
    screen = ["-screen", "0", "1400x1000x24", "-fbdir", home, "-nolisten", "tcp", "-nocursor"]
    with _running("Xvfb", "-displayfd", "1", *screen, stdout=subprocess.PIPE) as server:
        env = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "KS_USER_CACHE_DIR"), home)
        env.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
        env.update(DBUS_SESSION_BUS_ADDRESS="disabled:", SESSION_MANAGER=None)
        with _running("kernelshark", "-s", os.fspath(session), env=env) as shark:
            deadline, seen = time.monotonic() + TIMEOUT, []
            while shark.poll() is None and time.monotonic() < deadline:
                seen.append(_positions(_pixels(home / "Xvfb_screen0")))
                if seen[-1] and seen[-3:] == [seen[-1]] * 3:
                    return seen[-1]
                time.sleep(0.3)
    raise AssertionError("KernelShark did not draw both markers")
