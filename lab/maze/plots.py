"""A maze, with a utility and an arrow in each cell."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...controller.maze.file import MOVES, Cell, Maze


def utilities(maze: Maze, maps: Mapping[str, Mapping[Cell, tuple[float, int]]]) -> Figure:
    """A plot for each map, under its title. Walls, and cells that cannot be reached, are grey."""
    width, height, exits = len(maze.rows[0]), len(maze.rows), maze.exits()
    side_by_side = width <= 6
    rows, columns = (1, len(maps)) if side_by_side else (len(maps), 1)
    cell_in = min(9 / (columns * width), 1.1, 12 / height)
    figure = Figure(figsize=(9, rows * (height * cell_in + 0.7)), layout="constrained")
    scale, size = max(*map(abs, exits.values()), 1e-9), min(12, 17 * cell_in)
    shades = colormaps["RdYlGn"].with_extremes(bad="#77777f")
    for plot, (title, found) in zip(figure.subplots(rows, columns).flat, maps.items(), strict=True):
        table = np.full((height, width), np.nan)
        for (x, y), (utility, move) in found.items():
            table[y - 1, x - 1] = max(utility, -scale)
            if (x, y) in exits:
                plot.text(x, y, f"{utility:+g}", size=size, weight="bold", ha="center", va="center")
                continue
            plot.text(x, y - 0.3, f"{utility:.3f}", size=size, ha="center", va="center")
            dx, dy = 0.4 * np.array(MOVES[move])
            plot.arrow(
                x - dx / 2, y + 0.13 - dy / 2, dx, dy,
                width=0.035, head_length=0.16, length_includes_head=True,
                color="black", linewidth=0,
            )  # fmt: skip
        x, y = next(iter(found))
        plot.text(x - 0.44, y + 0.44, "S", size=size, weight="bold", va="top")
        xs, ys = range(1, width + 1), range(1, height + 1)
        edges = np.arange(width + 1) + 0.5, np.arange(height + 1) + 0.5
        plot.pcolormesh(
            *edges,
            table,
            cmap=shades,
            vmin=-1.6 * scale,
            vmax=1.6 * scale,
            edgecolor="white",
            zorder=0,
        )
        plot.set(
            title=title,
            aspect="equal",
            xticks=xs[:: 1 + width // 25],
            yticks=ys[:: 1 + height // 25],
        )
    return figure
