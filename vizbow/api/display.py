"""Drawing results on a caller's Matplotlib axes, and in Jupyter."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes

lazy from vizbow.plots.matplotlib_export import (
    ExportablePanel,
    compute_figure_size,
    draw_panels,
    render_figure,
)

_SCREEN_DPI = 130


class Plottable(ABC):
    """A result that has a figure."""

    @abstractmethod
    def _create_panels(self) -> Sequence[ExportablePanel]: ...

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on `ax`, or on a new pyplot figure if it is None, and return the axes."""
        return plot_panels(self._create_panels(), ax)

    def _repr_png_(self) -> bytes:
        return render_figure(self._create_panels(), "png", _SCREEN_DPI)


def plot_panels(
    panels: Sequence[ExportablePanel], ax: Axes | None, image_size: tuple[int, int] | None = None
) -> Axes:
    """Call `draw_panels`. pyplot is imported only if `ax` is None."""
    if ax is None:
        _, ax = plt.subplots(figsize=compute_figure_size(panels), layout="constrained")
    draw_panels(ax, panels, image_size)
    return ax
