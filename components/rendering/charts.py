"""The Calibrate page's Plotly charts, in colors that are legible in both the light and the dark theme."""

import html

import plotly.graph_objects as go

from ...backend.training.calibrate import CalibrationResult

BEFORE_COLOR, AFTER_COLOR, TEXT_COLOR, GRID_COLOR = "#9aa1ad", "#6366f1", "#7c8491", "rgba(128, 136, 150, 0.2)"


def _create_figure(title: str, x_title: str, y_title: str) -> go.Figure:
    axis = {"gridcolor": GRID_COLOR, "zeroline": False}
    return go.Figure(
        layout={
            "template": "none",
            "title": {"text": title, "x": 0.02, "font": {"size": 15}},
            "xaxis": {**axis, "title": x_title},
            "yaxis": {**axis, "title": y_title},
            "legend": {"orientation": "h", "y": -0.2},
            "font": {"color": TEXT_COLOR, "family": "system-ui, sans-serif"},
            "paper_bgcolor": "rgba(0, 0, 0, 0)",
            "plot_bgcolor": "rgba(0, 0, 0, 0)",
            "margin": {"l": 60, "r": 16, "t": 44, "b": 50},
            "height": 400,
        }
    )


def plot_predictions(result: CalibrationResult) -> go.Figure:
    figure = _create_figure("Predicted against rated, on held-out clips", "Rated", "Predicted")
    scale_range = [result.scale.low, result.scale.high]
    figure.add_scatter(
        x=scale_range,
        y=scale_range,
        mode="lines",
        line={"color": GRID_COLOR, "dash": "dash"},
        showlegend=False,
        hoverinfo="skip",
    )
    ratings, names = [point.rated for point in result.points], [html.escape(point.name) for point in result.points]
    marker_size = 10 if len(ratings) < 200 else 4
    for name, predictions, marker in (
        ("Before", [point.before for point in result.points], {"color": BEFORE_COLOR, "symbol": "circle-open"}),
        ("After", [point.after for point in result.points], {"color": AFTER_COLOR, "opacity": 0.8}),
    ):
        figure.add_scatter(
            x=ratings, y=predictions, name=name, text=names, mode="markers", marker={**marker, "size": marker_size}
        )
    return figure


def plot_learning_curve(result: CalibrationResult) -> go.Figure:
    figure = _create_figure("Accuracy by number of labels", "Labels trained on", "Held-out SRCC")
    label_counts, srcc_values = zip((0, result.before.accuracy.srcc), *result.curve, strict=True)
    figure.add_scatter(x=label_counts, y=srcc_values, mode="lines+markers", line={"color": AFTER_COLOR})
    return figure
