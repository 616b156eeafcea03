"""Rows as JSON, as a Markdown table and as a plot."""

import json
import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.measure import RUN_EPOCHS, Options, Row

TITLES = ("Cell", "Ours", "Theirs", "Ratio", "Our set-up", "Ahead from epoch", f"{RUN_EPOCHS} epochs", "Note")
HEADER = f"| {' | '.join(TITLES)} |\n|---|---:|---:|---:|---:|---:|---:|---|"


def conditions(options: Options) -> str:
    wanted = ("torch", "torch-geometric", "neuralogic")
    versions = sorted(
        {f"{d.name} {d.version}" for d in distributions() if d.name.replace("_", "-") in wanted}
    )
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {options.threads} torch threads"
    )
    sentences = [
        ", ".join([machine, *versions, "CPU seconds" if options.quick else "wall-clock seconds"]),
        f"The column '{RUN_EPOCHS} epochs' is a ratio of set-up plus {RUN_EPOCHS} times the median epoch,"
        " with PyG's least such total",
        "torch.compile is tried where a note names it, with torch's cache of kernels as it is found",
    ]
    return ". ".join(sentences + ["SMOKE TEST: the figures mean nothing"] * options.smoke)


def _figure(number: float | None, unit: str) -> str:
    return "" if number is None else f"{number:,.0f} {unit}" if number >= 100 else f"{number:.3g} {unit}"


def line(row: Row) -> str:
    ratio = "" if row.theirs is None else f"{row.theirs / row.ours:.2f}"
    overtake = "" if row.setup is None else str(row.overtake or "never")
    figures = (
        _figure(row.ours, row.unit),
        _figure(row.theirs, row.unit),
        ratio,
        _figure(row.setup, "s"),
        overtake,
        "" if row.run_ratio is None else f"{row.run_ratio:.2f}",
    )
    return f"| {row.cell:<30} | {' | '.join(f'{figure:>8}' for figure in figures)} | {row.note} |"


def save(path: Path, rows: Sequence[Row], about: str) -> None:
    path.write_text(json.dumps({"about": about, "rows": list(map(asdict, rows))}, indent=1))


def draw(runs: Iterable[Path], folder: Path) -> None:
    """Write results.md and results.png. Where runs share a cell, the later one counts."""
    saved = [json.loads(path.read_text()) for path in runs]
    rows = list({row["cell"]: Row(**row) for run in saved for row in run["rows"]}.values())
    about = dict.fromkeys(f"{run['about']}.\n" for run in saved)
    (folder / "results.md").write_text("\n".join([*about, HEADER, *map(line, rows), ""]))
    _plot({row.cell: row.theirs / row.ours for row in rows if row.theirs}, folder / "results.png")


def _plot(ratios: dict[str, float], path: Path) -> None:
    if not ratios:
        path.unlink(missing_ok=True)  # an older run's
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.19 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:orange" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(min(1, *ratios.values()) / 1.5, max(1, *ratios.values()) * 1.5)
    axes.set_ylim(len(ratios), -1)
    axes.set_xlabel("Theirs / ours: above 1, the rules win")
    axes.tick_params(labelsize=8)
    figure.savefig(path, dpi=130)
