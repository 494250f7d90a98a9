"""Charts as Plotly figures, which add zooming, hover values and a legend that toggles series."""

from typing import Any

lazy import plotly.graph_objects as go

from vizbow.plots.escaping import escape_plotly
from vizbow.plots.spec.figures import Chart, Scale

# Mid tones, which have enough contrast in both themes.
_THEME_COLOURS = frozendict(accent="#3672d9", ink="#8a8f99", muted="#8a8f99")


def create_plotly_figure(chart: Chart) -> go.Figure:
    """Return a figure with a line for each series of `chart`."""
    lines = [
        go.Scatter(
            x=series.x,
            y=series.y,
            name=escape_plotly(series.name),
            mode="lines",
            line_color=_THEME_COLOURS.get(series.colour, series.colour),
            hovertemplate="%{y:.1f} at %{x:.1f}<extra></extra>",
        )
        for series in chart.series
    ]
    return go.Figure(lines).update_layout(
        title={"text": escape_plotly(chart.title), "font_size": 14, "y": 1, "yanchor": "top"},
        xaxis=_create_axis(chart.x_scale),
        yaxis=_create_axis(chart.y_scale),
        height=chart.height + 24,
        legend={"x": 0.02, "y": 0.02, "bgcolor": "rgba(0,0,0,0)"},
        margin={"l": 0, "r": 8, "t": 28, "b": 0},
        hovermode="x",
    )


def _create_axis(scale: Scale) -> dict[str, Any]:
    margin = (scale.high - scale.low) / 50
    return {"title": escape_plotly(scale.title), "range": (scale.low, scale.high + margin)}
