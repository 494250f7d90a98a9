"""The formulas of the Constellations page, with the values of one instance."""

from collections.abc import Sequence

import numpy as np

from vizbow.components import Formula
from vizbow.constellations.cooccurrence import CooccurrenceMatrix
from vizbow.data.collection import Item
from vizbow.geometry.pose_bins import GRID_SHAPE
from vizbow.inspection.constellations import Instance, VoteStatistics
from vizbow.inspection.objects import ObjectCatalogue
lazy from vizbow.constellations.objects.calibration import NullDistribution
lazy from vizbow.constellations.objects.matching import match_parts
lazy from vizbow.constellations.objects.parts import Parts
lazy from vizbow.constellations.scoring import score_distinctiveness
lazy from vizbow.constellations.voting import compute_geometry_votes
lazy from vizbow.geometry.poses import compute_relative_pose


def create_constellation_formulas(
    statistics: VoteStatistics, instances: Sequence[Instance]
) -> list[Formula]:
    """Return the descriptor, both votes and any ranking rule, for the first two parts."""
    a, b = statistics.part_words[:2]
    cell_index = statistics.constellations.cells[statistics.constellation_index, 0]
    cell = tuple(map(int, np.unravel_index(cell_index, GRID_SHAPE)))
    descriptor_lines = [
        r"\left\langle \Gamma_*,\ \Gamma_j,\ \alpha_j - \alpha_*,\ "
        r"\operatorname{atan2}(y_j - y_*, x_j - x_*) - \alpha_*,\ t_j / t_* \right\rangle"
    ]
    if instances:
        orientation, bearing, size_ratio = instances[0].measure_relation()
        descriptor_lines.append(
            rf"\langle {a},\ {b},\ {orientation:.0f}^\circ,\ {bearing:.0f}^\circ,\ "
            rf"{size_ratio:.2f} \rangle\ \text{{votes around the cell}}\ {cell}"
        )
    formulas = [
        Formula(
            "The descriptor",
            descriptor_lines,
            compute_relative_pose,
            "The numbers are those of the first instance.",
        ),
        Formula(
            "Words that occur together",
            [
                r"T = \sum_{\text{images}} h h^\top - W^\top W",
                rf"T_{{{a},{b}}} = {statistics.pair_votes:.1f}",
            ],
            CooccurrenceMatrix.compute_block,
            "W holds an image's soft assignments, and h their column sums.",
        ),
        Formula(
            "The count of a constellation",
            [
                r"v(a, b, g) = \sum_{i \ne j} w_i(a)\, w_j(b) "
                r"\prod_{\text{axes}} \max(0,\ 1 - |r_{ij} - g|)",
                rf"(a, b, g) = ({a},\ {b},\ {cell})",
            ],
            compute_geometry_votes,
            "r is the relation of feature j to feature i, in bins. Angles wrap.",
        ),
    ]
    if statistics.encoder.channel.selection == "distinctive":
        line = (
            r"\frac{\bar s_{\text{class}} - \bar s_{\text{others}}}{\operatorname{sd}(s)},"
            r"\qquad s = \sqrt{v} / n"
        )
        note = "n counts an image's features."
        formulas.append(Formula("The ranking", [line], score_distinctiveness, note))
    return formulas


def create_object_formulas(catalogue: ObjectCatalogue, index: int, item: Item) -> list[Formula]:
    """Return a part's evidence and an object's score, with the numbers of `item` at rest."""
    class_index = catalogue.model.class_indices[index]
    detections = catalogue.trace_item(item).detections
    best = next(each for each in detections if each.class_index == class_index)
    threshold = float(catalogue.model.threshold)
    return [
        Formula(
            "The evidence of a keypoint for a part",
            [r"e = \log p + \beta\,(c - c_0) - \log \rho - d^2 / 2"],
            Parts.compute_log_priors,
            "p grows with the part's support and precision, c is the cosine of the descriptors, ρ "
            "the density of keypoints nearby, and d the error in position, size and angle.",
        ),
        Formula(
            "The evidence for a pose",
            [
                r"E = \sum_{\text{matched parts}} w\, e",
                rf"E = {best.evidence.sum():.1f} \text{{ from {len(best.evidence)} parts}}",
            ],
            match_parts,
            "A missing part only fails to add. w discounts parts that other classes also have.",
        ),
        Formula(
            "Is it there?",
            [
                r"s = -\log(\text{expected chance matches with } E \text{ or more})",
                rf"s = {best.score:.1f}, \qquad \text{{threshold}} = {threshold:.1f}",
            ],
            NullDistribution.standardise_score,
            "The threshold comes from training images without the object.",
        ),
    ]
