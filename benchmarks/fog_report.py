"""The tables and the figure of docs/fog-and-cloud.md, from one experiment's results."""

import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.fog_link import Shape
from benchmarks.fog_model import CENTRE_CORES, Forecast, Model
from benchmarks.fog_runs import Place, Run
from benchmarks.rig.report import print_table

PAGE = Path(__file__).parents[1] / "docs" / "fog-and-cloud.md"
FIGURE = PAGE.parent / "images" / "fog-and-cloud.png"
MOST_NODES = 100_000
_TABLED_NODES = (10_000, 25_000, 50_000, MOST_NODES)
_STYLES = {"fog": ("tab:blue", "o"), "cloud": ("tab:orange", "s")}
_FORECAST_HEADS = ("Alarm, mean ms", "Far cores", "Link Mbit/s", "Far MB")


class Report:
    def __init__(self, runs: Mapping[Place, Run], shape: Shape, conditions: str) -> None:
        self._runs, self._conditions = runs, conditions
        self._models = {place: Model(place, run.steps[:-1], shape) for place, run in runs.items()}
        self._ward = runs["fog"].steps[-1].nodes

    def sections(self) -> dict[str, str]:
        return {
            "measured": f"{self._conditions}\n\n{self._measured()}",
            "outage": self._outage(),
            "check": self._check(),
            "model": self._modelled(),
        }

    def write(self) -> None:
        page = PAGE.read_text()
        for name, text in self.sections().items():
            before, _, after = re.split(rf"<!-- /?{name} -->", page)
            page = f"{before}<!-- {name} -->\n{text}<!-- /{name} -->{after}"
        PAGE.write_text(page)
        self._figure().savefig(FIGURE, dpi=90)

    def _measured(self) -> str:
        heads = ["Nodes", "Analysis", "Alarm, mean ms", "p95 ms", "Jitter ms", "Response ms"]
        heads += ["Up kB/s", "Down kB/s", "Near MB", "Far MB"]
        rows = [
            (s.nodes, place, s.alarm_ms, s.alarm_p95_ms, s.jitter_ms, s.response_ms,
             s.up_kb_s, s.down_kb_s, s.near_mb or "none", s.far_mb)
            for place, run in self._runs.items()
            for s in run.steps
        ]  # fmt: skip
        return _table(heads, sorted(rows, key=lambda row: row[0]))

    def _outage(self) -> str:
        outages = [run.outage for run in self._runs.values()]
        rows = {
            "Alarms shown while the link was out": [
                f"{each.shown_meanwhile} of {each.alarms}" for each in outages
            ],
            "Alarms never shown": [each.never_shown for each in outages],
            "Slowest alarm, ms": [1000 * each.slowest_s for each in outages],
            "Slowest response, ms": [1000 * each.slowest_response_s for each in outages],
            "Readings missing at the far end afterwards": [
                f"{each.missing:,} of {each.audited:,}" for each in outages
            ],
        }
        heads = [f"{self._ward:,} nodes", *map(str.title, self._runs)]
        return _table(heads, ([name, *cells] for name, cells in rows.items()))

    def _check(self) -> str:
        rows = []
        for place, run in self._runs.items():
            said, seen = self._models[place].forecast(self._ward), Forecast.measured(run.steps[-1])
            errors = [f"{a / b - 1:+.0%}" if b else "" for a, b in zip(said, seen, strict=True)]
            rows += [[f"{place}, model", *said], [f"{place}, measured", *seen]]
            rows.append([f"{place}, the model's error", *errors])
        return _table([f"{self._ward:,} nodes, held out", *_FORECAST_HEADS], rows)

    def _modelled(self) -> str:
        rows = (
            [nodes, f"{place}, model", *model.forecast(self._ward, nodes // self._ward)]
            for nodes in _TABLED_NODES
            for place, model in self._models.items()
        )
        return _table(["Nodes", "Not measured", *_FORECAST_HEADS], rows)

    def _figure(self) -> Figure:
        figure = Figure(figsize=(11, 6.4), layout="constrained")
        measured, modelled = figure.subfigures(2)
        measured.suptitle("Measured: one ward", weight="bold")
        modelled.suptitle(
            f"Model, not measured: wards of {self._ward:,} and a centre of {CENTRE_CORES} cores",
            weight="bold",
        )
        modelled.set_facecolor("0.94")
        wards = range(1, MOST_NODES // self._ward + 1)
        for at, (above, below) in enumerate(
            zip(measured.subplots(1, 3), modelled.subplots(1, 3), strict=True)
        ):
            for place, run in self._runs.items():
                colour, marker = _STYLES[place]
                seen = [Forecast.measured(step)[at] for step in run.steps]
                above.plot([s.nodes for s in run.steps], seen, c=colour, marker=marker, label=place)
                said = [self._models[place].forecast(self._ward, count)[at] for count in wards]
                nodes = [count * self._ward for count in wards]
                style = {"c": colour, "marker": marker, "mfc": "none", "markevery": 0.15}
                below.plot(nodes, said, "--", label=f"{place}, model", **style)
                if math.inf in said:
                    below.axvspan(
                        nodes[said.index(math.inf)],
                        MOST_NODES,
                        color=colour,
                        alpha=0.15,
                        label=f"{place} overloaded",
                    )
            for axes in (above, below):
                axes.set(
                    xlabel="Nodes",
                    ylabel=_FORECAST_HEADS[at],
                    yscale="log" if at == 2 else "linear",
                )
                axes.xaxis.set_major_formatter("{x:,.0f}")
                axes.locator_params("x", nbins=4)
                axes.yaxis.set_major_formatter("{x:,g}")
                axes.yaxis.set_minor_formatter("")
                axes.set_ylim(bottom=None if at == 2 else 0)
                axes.grid(alpha=0.3)
                axes.legend(fontsize="small")
        return figure


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    with redirect_stdout(io.StringIO()) as text:
        print_table(heads, ([_cell(each) for each in row] for row in rows))
    return text.getvalue()


def _cell(value: object) -> str:
    if not isinstance(value, int | float):
        return str(value)
    if value == math.inf:
        return "overloaded"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
