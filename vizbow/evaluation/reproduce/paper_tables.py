"""Koniusz and Mikolajczyk's tables and claims, as recipes with the published mean AP."""

from typing import Any, NamedTuple

from vizbow.recipe.overrides import apply_overrides
from vizbow.recipe.presets import get_preset
from vizbow.recipe.schema import Recipe


class PaperRow(NamedTuple):
    """A recipe with its published scores, as percentages."""

    name: str
    recipe: Recipe
    mean_ap: float | None
    """None for a row that the paper does not have."""
    accuracy: float | None = None


class Claim(NamedTuple):
    """The row named `better` outscores the row named `worse`, or with `is_equality`, equals it."""

    text: str
    better: str
    worse: str
    is_equality: bool = False


def _convert_alpha(paper_alpha: float) -> float:
    """Equation 2 weights squared distances by (1 − a)² and a², and `alpha` by 1 − α and α."""
    return round(paper_alpha**2 / (paper_alpha**2 + (1 - paper_alpha) ** 2), 3)


def _create_recipe(*groups: dict[str, Any], **settings: Any) -> Recipe:
    merged = {name: value for group in (*groups, settings) for name, value in group.items()}
    return apply_overrides(get_preset("bow"), _COMMON | merged)


_COMMON = {"words": 4000, "wrap_angles": False, "regularisation": 0.01}
_REGIONS = {"features": "regions"}
_SIFT = {"vocabulary": "k-means"}
_INVARIANT = _SIFT | {"rotation_normalised": True}
_CHI2: dict[str, Any] = {"alpha": _convert_alpha(9 / 14)}
_LINEAR = _CHI2 | {"classifier": "svm"}
_SPARSE = {"coding": "sparse", "classifier": "svm", "alpha": 0.333}
_SCC = {"coded": "x,y"}
_SPM = {"pyramids": "x,y:1,2,3"}
_SPM4 = {"pyramids": "x,y:1,2,3,4"}
_POLAR_SPM = {"pyramids": "radius,polar-angle:1,2,3"}
_SEMI_SPATIAL = {
    "SPM y + SCC x": {"pyramids": "y", "coded": "x"},
    "SPM x + SCC y": {"pyramids": "x", "coded": "y"},
    "SPM θ + SCC r": {"pyramids": "polar-angle", "coded": "radius"},
    "SPM r + SCC θ": {"pyramids": "radius", "coded": "polar-angle"},
}
_ANGLES = "angle:1,3,6,9,12"

TABLE_1 = (
    PaperRow("Sparse, linear: SPM", _create_recipe(_SIFT, _SPARSE, _SPM4), 48.7),
    PaperRow("Sparse, linear: SCC", _create_recipe(_SIFT, _SPARSE, _SCC), 47.0),
    PaperRow("Soft, χ²: SPM", _create_recipe(_SIFT, _CHI2, _SPM), 49.8),
    PaperRow("Soft, χ²: SCC", _create_recipe(_SIFT, _CHI2, _SCC), 51.6),
)
TABLE_1_CLAIMS = (
    Claim("Under χ², SCC beats SPM", "Soft, χ²: SCC", "Soft, χ²: SPM"),
    Claim("With sparse codes, SPM beats SCC", "Sparse, linear: SPM", "Sparse, linear: SCC"),
    Claim("Soft SPM beats sparse SPM", "Soft, χ²: SPM", "Sparse, linear: SPM"),
)

TABLE_2 = (
    PaperRow("Invariant", _create_recipe(_INVARIANT), 46.0),
    PaperRow("Upright", _create_recipe(_SIFT), 50.23),
    PaperRow(
        "DACC 1/2", _create_recipe(_INVARIANT, coded="angle", alpha=_convert_alpha(1 / 2)), 47.2
    ),
    PaperRow(
        "DACC 2/3", _create_recipe(_INVARIANT, coded="angle", alpha=_convert_alpha(2 / 3)), 49.8
    ),
    PaperRow(
        "DACC 4/5", _create_recipe(_INVARIANT, coded="angle", alpha=_convert_alpha(4 / 5)), 50.24
    ),
    PaperRow(
        "DACC 2/3, angle on a circle",
        _create_recipe(_INVARIANT, coded="angle", alpha=_convert_alpha(2 / 3), wrap_angles=True),
        None,
    ),
    PaperRow(
        "Angle pyramid 1,2,4,6,8", _create_recipe(_INVARIANT, pyramids="angle:1,2,4,6,8"), 52.3
    ),
    PaperRow("Angle pyramid 1,3,6,9,12", _create_recipe(_INVARIANT, pyramids=_ANGLES), 53.4),
    PaperRow("Upright, SPM", _create_recipe(_SIFT, _CHI2, _SPM), 54.3),
    PaperRow("Angle pyramid + SPM", _create_recipe(_INVARIANT, pyramids=f"{_ANGLES};x,y"), 56.3),
    PaperRow(
        "Angle pyramid + SPM, upright", _create_recipe(_SIFT, pyramids=f"{_ANGLES};x,y"), 56.3
    ),
)
TABLE_2_CLAIMS = (
    Claim("Rotation invariance costs accuracy", "Upright", "Invariant"),
    Claim("Coding the angle helps invariant SIFT", "DACC 4/5", "Invariant"),
    Claim("Coding the angle regains all that was lost", "DACC 4/5", "Upright", is_equality=True),
    Claim("The angle pyramid beats upright SIFT", "Angle pyramid 1,3,6,9,12", "Upright"),
    Claim("Finer wedges do better", "Angle pyramid 1,3,6,9,12", "Angle pyramid 1,2,4,6,8"),
    Claim("The angle pyramid adds to SPM", "Angle pyramid + SPM", "Upright, SPM"),
    Claim("The same, on upright SIFT", "Angle pyramid + SPM, upright", "Upright, SPM"),
)

TABLE_3 = (
    PaperRow(
        "Soft, linear: SCC 6/11",
        _create_recipe(_REGIONS, _LINEAR, _SCC, alpha=_convert_alpha(6 / 11)),
        82.36,
    ),
    PaperRow("Soft, linear: SCC 9/14", _create_recipe(_REGIONS, _LINEAR, _SCC), 82.93),
    PaperRow("Soft, linear: SPM", _create_recipe(_REGIONS, _LINEAR, _SPM), 84.7),
    PaperRow("Soft, linear: polar SPM", _create_recipe(_REGIONS, _LINEAR, _POLAR_SPM), 83.7),
    PaperRow("Soft, χ²: no position", _create_recipe(_REGIONS, _CHI2), None),
    PaperRow(
        "Soft, χ²: SCC 6/11", _create_recipe(_REGIONS, _SCC, alpha=_convert_alpha(6 / 11)), 90.96
    ),
    PaperRow("Soft, χ²: SCC 9/14", _create_recipe(_REGIONS, _CHI2, _SCC), 91.16, 86.4),
    PaperRow("Soft, χ²: SPM", _create_recipe(_REGIONS, _CHI2, _SPM), 89.3),
    PaperRow("Soft, χ²: polar SPM", _create_recipe(_REGIONS, _CHI2, _POLAR_SPM), 89.63),
    PaperRow("Sparse, linear: no position", _create_recipe(_REGIONS, _SPARSE), 87.16),
    PaperRow("Sparse, linear: SCC 1/3", _create_recipe(_REGIONS, _SPARSE, _SCC), 88.43),
    PaperRow("Sparse, linear: SPM", _create_recipe(_REGIONS, _SPARSE, _SPM4), 88.86),
)
TABLE_4 = tuple(
    PaperRow(f"{system}: {variant}", _create_recipe(_REGIONS, settings, cues), mean_ap)
    for system, settings, published in (
        ("Soft, linear", _LINEAR, (85.4, 85.2, 85.5, 85.5)),
        ("Soft, χ²", _CHI2, (90.4, 90.1, 90.2, 90.2)),
        ("Sparse, linear", _SPARSE, (88.8, 89.2, 89.0, 88.6)),
    )
    for (variant, cues), mean_ap in zip(_SEMI_SPATIAL.items(), published, strict=True)
)
COLOUR = (
    PaperRow("SCC + colour pyramid", _create_recipe(_REGIONS, _SCC, pyramids="colour"), 92.2, 87.4),
    PaperRow("The same, tuned", apply_overrides(get_preset("colour-pyramid"), _COMMON), 92.2, 87.4),
    PaperRow("paper-flowers", get_preset("paper-flowers"), 95.2, 91.4),
)
FLOWERS_CLAIMS = (
    Claim("Under χ², SCC beats SPM", "Soft, χ²: SCC 9/14", "Soft, χ²: SPM"),
    Claim("Under a linear kernel, SPM beats SCC", "Soft, linear: SPM", "Soft, linear: SCC 9/14"),
    Claim(
        "Semi-spatial coding closes that gap",
        "Soft, linear: SPM y + SCC x",
        "Soft, linear: SPM",
        is_equality=True,
    ),
    Claim("Under χ², full SCC beats semi-spatial", "Soft, χ²: SCC 9/14", "Soft, χ²: SPM y + SCC x"),
    Claim("χ² beats the linear kernel", "Soft, χ²: SCC 9/14", "Soft, linear: SCC 9/14"),
    Claim("SCC helps sparse coding", "Sparse, linear: SCC 1/3", "Sparse, linear: no position"),
    Claim("SPM helps sparse coding", "Sparse, linear: SPM", "Sparse, linear: no position"),
    Claim(
        "Sparse semi-spatial coding matches SPM in a fifth of the bins",
        "Sparse, linear: SPM x + SCC y",
        "Sparse, linear: SPM",
        is_equality=True,
    ),
    Claim("The colour pyramid adds to SCC", "SCC + colour pyramid", "Soft, χ²: SCC 9/14"),
    Claim("Opponent SIFT adds to that", "paper-flowers", "The same, tuned"),
)
