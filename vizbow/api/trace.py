"""The public view of an `EncodingTrace`: plain arrays, in the coordinates of the full image."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
lazy from matplotlib.axes import Axes
lazy from scipy.sparse import csr_array

from vizbow.api.display import Plottable, plot_panels
from vizbow.api.features import convert_keypoints
from vizbow.array_types import Floats, Ints
from vizbow.data.collection import Item
from vizbow.encoding.soft import SoftCoder
from vizbow.errors import InputError
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.trace import trace_image
lazy from vizbow.plots.matplotlib_export import ExportablePanel
lazy from vizbow.plots.trace import create_trace_panels


class ImageTrace(Plottable):
    """One image's intermediate results in one channel, for n features and K words.

    Each array is computed when it is first read, and is a copy that the caller may change.
    """

    def __init__(self, encoders: Sequence[Encoder], item: Item, channel: int = 0) -> None:
        if not isinstance(channel, int | np.integer) or not 0 <= channel < len(encoders):
            raise InputError(f"channel is {channel!r}, but must be from 0 to {len(encoders) - 1}.")
        self._trace = trace_image(encoders[channel], item)
        self._channel, self._channel_count = channel, len(encoders)

    @cached_property
    def keypoints(self) -> Floats:
        """(n, 4): x, y and radius in full-size pixels, and clockwise degrees, or 0 if unused."""
        return convert_keypoints(self._trace.features, self._trace.item.size)

    @cached_property
    def descriptors(self) -> Floats:
        """(n, d): the extractor's output."""
        return self._trace.features.descriptors.copy()

    @cached_property
    def vectors(self) -> Floats:
        """(n, D): the coder's input, which is the projected descriptors and the coded cues."""
        return self._trace.vectors.copy()

    @cached_property
    def codes(self) -> Floats:
        """(n, K): each feature's weight on each word."""
        return self._trace.codes.to_dense(self._trace.encoder.word_count)

    @cached_property
    def sparse_codes(self) -> csr_array:
        """(n, K): `codes` in CSR form."""
        starts, words, weights = self._trace.codes
        shape = len(starts) - 1, self._trace.encoder.word_count
        return csr_array((weights, words.astype(np.int32), starts), shape, copy=True)

    @cached_property
    def cells(self) -> Ints:
        """(n, levels): each feature's cell at each level. Cells are numbered across all levels."""
        return self._trace.cells.T.copy()

    @cached_property
    def histogram(self) -> Floats:
        """(bins,): this channel's part of the classifier's input."""
        return self._trace.histogram.copy()

    @property
    def sigma(self) -> float | None:
        """The bandwidth σ of soft assignment, or None for another coder."""
        coder = self._trace.encoder.coder
        return coder.bandwidth if isinstance(coder, SoftCoder) else None

    def plot(self, ax: Axes | None = None, *, kind: str = "keypoints") -> Axes:
        """Draw on `ax`, or on a new pyplot figure if it is None, and return the axes.

        Parameters
        ----------
        kind : {"keypoints", "words", "cells", "histogram", "trace"}
            One stage, or all of them in a row. One picture has the coordinates of `keypoints`.
        """
        return plot_panels(self._create_panels(kind), ax, self._trace.item.size)

    def _create_panels(self, kind: str = "trace") -> Sequence[ExportablePanel]:
        return create_trace_panels(self._trace, kind)

    def __repr__(self) -> str:
        trace = self._trace
        return (
            f"<ImageTrace of {trace.item.name!r}, channel {self._channel} of "
            f"{self._channel_count}: {len(trace.features):,} features, "
            f"{trace.encoder.word_count:,} words, {trace.encoder.bin_count:,} bins>"
        )
