"""Draws each CPU's load and frequency over time, as heat maps, which suit any number of CPUs."""

from __future__ import annotations

from typing import Any

import numpy as np

from kstrace.analysis.plots import OTHER, picture, scale
from kstrace.analysis.text import Clock

MAX_LABELS = 16


def _panels(report: dict[str, Any]) -> list[tuple[str, dict[int, Any], dict[str, Any]]]:
    """The legend, the values by CPU and the color scale of each map that has values."""
    rows = report["cpus"]

    def share(steps: list[int] | None, known: list[int]) -> Any:
        return 100.0 * np.array(steps or 0) / np.array([time or np.nan for time in known])

    def shares(key: str) -> dict[int, Any]:
        """NaN where nothing is known. A CPU that lost all its events has a lane too."""
        shown = (row for row in rows if row[key] or not any(row["known_steps_ns"]))
        lanes = {row["cpu"]: share(row[key], row["known_steps_ns"]) for row in shown}
        return lanes if key == "busy_steps_ns" or any(row[key] for row in rows) else {}

    mhz = {row["cpu"]: np.array(row["khz_steps"], float) / 1000 for row in rows if row["khz_steps"]}
    percent = {"vmin": 0, "vmax": 100}
    panels: list[tuple[str, dict[int, Any], dict[str, Any]]] = [
        ("busy, %", shares("busy_steps_ns"), {"cmap": "Blues", **percent}),
        ("in idle states, %", shares("idle_steps_ns"), {"cmap": "Greens", **percent}),
        ("MHz", mhz, {"cmap": "plasma"}),
    ]
    return [panel for panel in panels if panel[1]]


def render(report: dict[str, Any], clock: Clock) -> bytes:
    """A PNG image."""
    size, unit = scale(report["length_ns"], clock)
    times = [(edge - report["start_ns"]) / size for edge in report["edges_ns"]]
    panels = _panels(report)

    def draw(figure: Any) -> None:
        column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (legend, values, colors) in zip(column, panels):
            lanes = np.arange(len(values) + 1) - 0.5
            cells = np.array(list(values.values()))
            mesh = axes.pcolormesh(times, lanes, cells, **colors)
            axes.set_facecolor(OTHER)
            if np.isnan(cells).any():
                axes.set_title("gray is unknown")
            figure.colorbar(mesh, ax=axes, label=legend, pad=0.01, aspect=10)
            every = -(-len(values) // MAX_LABELS)
            names = [f"CPU {cpu}" for cpu in values][::every]
            axes.set(yticks=range(0, len(values), every), yticklabels=names)
            axes.set_ylim(lanes[-1], lanes[0])
            if every == 1:
                axes.hlines(lanes[1:-1], times[0], times[-1], color="white", linewidth=2)
        column[-1].set_xlabel(f"{unit} since {clock.moment(report['start_ns'])}")

    height = 1 + len(panels) * min(0.9 + 0.2 * len(report["cpus"]), 4)
    return picture(f"CPUs over {clock.duration(report['length_ns'])}", height, draw)
