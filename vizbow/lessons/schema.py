"""The schema of a lesson file, with every validation that needs no image.

The field names are the keys of the file format.
"""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from vizbow.data.downloads import DOWNLOADS
from vizbow.data.loader import BUILT_IN_DESCRIPTIONS
from vizbow.errors import InputError
from vizbow.inspection.ranking import SWITCH_FIELDS, create_search_options
from vizbow.lessons.checks import Check, parse_check
from vizbow.lessons.context import Counterpart, LessonContext
from vizbow.lessons.evidence.base import EvidenceType
from vizbow.lessons.evidence.registry import EVIDENCE_TYPES
from vizbow.recipe.overrides import apply_overrides, parse_overrides
from vizbow.recipe.presets import DEFAULT_PRESET, get_preset
from vizbow.recipe.schema import Recipe
from vizbow.storage.collection_names import SAVED_PREFIX

ShortText = Annotated[str, StringConstraints(min_length=1, max_length=200)]
LongText = Annotated[str, StringConstraints(max_length=2000)]


class CaseError(ValueError):
    """The settings of the case at `case_index` are invalid for the recipe of its step."""

    def __init__(self, case_index: int, cause: InputError) -> None:
        super().__init__(cause)
        self.case_index = case_index


class _TomlTable(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class Controls(_TomlTable):
    """The values of the app's controls. A step inherits from its lesson those that it omits."""

    collection: ShortText = "samples"
    image: str = ""
    preset: ShortText = DEFAULT_PRESET
    settings: LongText = ""

    @field_validator("collection")
    @classmethod
    def _check_collection(cls, name: str) -> str:
        known_names = [*BUILT_IN_DESCRIPTIONS, *DOWNLOADS]
        if name not in known_names and not name.startswith(SAVED_PREFIX):
            raise ValueError(
                f'there is no collection "{name}". There are {", ".join(known_names)}, and '
                f"{SAVED_PREFIX}NAME for one that was saved on the Images page"
            )
        return name

    @property
    def recipe(self) -> Recipe:
        return _apply_settings(get_preset(self.preset), self.settings)


class Case(_TomlTable):
    """One condition that a step compares, as overrides of the current controls."""

    name: ShortText
    settings: LongText = ""
    tested: int | None = Field(default=None, ge=2)
    """The maximum number of test images."""
    redraw: int = Field(default=0, ge=0, le=1000)
    """An offset to the seed, which draws other words from the same training images."""
    switches: tuple[str, ...] = tuple(SWITCH_FIELDS)
    """The steps of a search that are on."""

    @field_validator("switches")
    @classmethod
    def _check_switches(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in SWITCH_FIELDS:
                known_names = ", ".join(SWITCH_FIELDS)
                raise ValueError(f'there is no switch "{name}". There are: {known_names}')
        return names


class Step(Controls):
    """A question, the evidence that answers it, and the checks of its claim."""

    question: ShortText
    text: LongText = ""
    choices: tuple[ShortText, ...] = Field(min_length=2, max_length=5)
    answer: ShortText
    claim: ShortText
    explanation: LongText = ""
    evidence: str
    cases: tuple[Case, ...] = Field((Case(name="Result"),), min_length=1)
    against: Counterpart = "another-class"
    tested: int | None = Field(default=None, ge=2)
    check: tuple[ShortText, ...] = Field(min_length=1, max_length=12)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.evidence not in EVIDENCE_TYPES:
            raise ValueError(
                f'there is no evidence "{self.evidence}". There are: {", ".join(EVIDENCE_TYPES)}'
            )
        if len(self.cases) > self.evidence_type.max_case_count:
            raise ValueError(
                f'it has {len(self.cases)} cases, and "{self.evidence}" shows at most '
                f"{self.evidence_type.max_case_count}"
            )
        if len(set(self.choices)) < len(self.choices):
            raise ValueError("the same choice is given twice")
        if self.answer not in self.choices:
            raise ValueError(f'the answer "{self.answer}" is not one of the choices')
        if self.evidence_type.uses_recipe and any(
            "switches" in case.model_fields_set for case in self.cases
        ):
            raise ValueError(f'switches have no effect on the evidence "{self.evidence}"')
        recipe = self.recipe
        for case_index, case in enumerate(self.cases):
            try:
                _apply_settings(recipe, case.settings)
            except InputError as error:
                raise CaseError(case_index, error) from None
        for check in self.parse_checks():
            terms = check.left, check.right
            if any(term.case_index == 0 and term.measure == "gain" for term in terms):
                raise ValueError(f'the check "{check.text}" asks for the gain of A over itself')
        return self

    @property
    def evidence_type(self) -> EvidenceType:
        return EVIDENCE_TYPES[self.evidence]

    def parse_checks(self) -> list[Check]:
        """Return the parsed entries of `check`."""
        measures = self.evidence_type.measures
        return [parse_check(text, len(self.cases), measures) for text in self.check]

    def create_case_contexts(self, context: LessonContext) -> list[LessonContext]:
        """Return `context` with the overrides of each case."""
        return [
            replace(
                context,
                recipe=_apply_settings(context.recipe, case.settings),
                seed_offset=case.redraw,
                case_name=case.name,
                max_test_count=case.tested or self.tested or self.evidence_type.default_test_count,
                counterpart=self.against,
                search_options=create_search_options(case.switches),
            )
            for case in self.cases
        ]


class Lesson(Controls):
    """The content of one lesson file."""

    title: ShortText
    summary: LongText = ""
    steps: tuple[Step, ...] = Field(min_length=1, max_length=20)


def _apply_settings(recipe: Recipe, settings: str) -> Recipe:
    return apply_overrides(recipe, parse_overrides(settings.split()))
