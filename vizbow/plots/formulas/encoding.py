"""The formulas of the split and of a keypoint, each with the values that the page shows."""

import numpy as np

from vizbow.components import Formula
from vizbow.data.splits import Split, split_collection
from vizbow.features.patches import PatchDescription
lazy from vizbow.features.orientation import find_dominant_angles
lazy from vizbow.features.sift import normalise_descriptors


def create_split_formulas(split: Split, seed: int) -> list[Formula]:
    """Return the sizes of the three parts of `split`."""
    sizes = list(map(len, split))
    lines = [
        r"N = N_\text{train} + N_\text{val} + N_\text{test}",
        f"{sum(sizes)} = {' + '.join(map(str, sizes))}",
    ]
    note = f"A split that comes with the data is used as it is. Otherwise seed {seed} draws one."
    return [Formula("The split", lines, split_collection, note)]


def create_keypoint_formulas(description: PatchDescription) -> list[Formula]:
    """Return the dominant angle and the upright SIFT descriptor of one patch."""
    histogram, descriptor = description.histogram, description.upright_descriptor
    peak, angle = 360 * int(histogram.argmax()) // len(histogram), np.degrees(description.angle)
    return [
        Formula(
            "The dominant angle",
            [
                r"h_b = \sum_{p\,:\,\theta_p \approx b} w_p\,\lVert\nabla I_p\rVert",
                rf"\arg\max_b h_b = {peak}^\circ \;\to\; \theta = {angle:.1f}^\circ",
            ],
            find_dominant_angles,
            "Each pixel's gradient votes for its direction. The peak is refined between the bins.",
        ),
        Formula(
            "The SIFT descriptor",
            [
                r"x = \frac{\min(\hat g,\,0.2)}{\lVert \min(\hat g,\,0.2) \rVert},"
                r"\quad \hat g = \frac{g}{\lVert g \rVert}",
                rf"\lVert x \rVert = {np.linalg.norm(descriptor):.2f},"
                rf"\quad \max_i x_i = {descriptor.max():.3f}",
            ],
            normalise_descriptors,
            "g holds 8 directions for each of 4 × 4 cells. A flat patch gets zeros.",
        ),
    ]
