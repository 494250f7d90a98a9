import re

import pytest

from tests.support.lessons import compute_step_result, list_failures, load_context
from vizbow.errors import InputError
from vizbow.lessons.evidence.registry import EVIDENCE_TYPES
from vizbow.lessons.loader import load_course, load_lesson
from vizbow.lessons.schema import Case, Lesson, Step

pytestmark = pytest.mark.xdist_group("lessons")


def test_manual_example_satisfies_its_checks(example_lesson, tmp_path):
    (tmp_path / "few-words.toml").write_text(example_lesson)
    (step,) = load_lesson(tmp_path / "few-words.toml").steps
    assert [row["bins"] for row in compute_step_result(step).measurements] == [2, 50]
    assert list_failures(step) == []


def test_manual_lists_every_key_evidence_type_and_measure(manual):
    for key in {*Lesson.model_fields, *Step.model_fields, *Case.model_fields} - {"steps"}:
        assert f"`{key}`" in manual
    for name, evidence_type in EVIDENCE_TYPES.items():
        pattern = rf"^\| `{name}` \|.*\| {evidence_type.max_case_count} \|$"
        row = re.findall(pattern, manual, re.MULTILINE)[0]
        assert set(re.findall(r"`(\w+)`", row.split("|")[3])) == set(evidence_type.measures)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('answer = "Much less well"', 'answer = "Worse"', 'step 2: the answer "Worse" is not one'),
        ("question =", "qestion =", 'step 2: there is no key "qestion" here. Did you mean "quest'),
        ('claim = "Two', '# "', 'step 2: "claim" is missing'),
        ('"accuracy"', '"pie"', 'step 2: there is no evidence "pie". There are: accuracy'),
        ('"accuracy"', '"k-means"', 'step 2: it has 2 cases, and "k-means" shows at most 1'),
        ("words=2", "wrods=2", 'step 2, case 1: There is no setting "wrods". Did you mean "words"'),
        ("words=2", "words=1", "step 2, case 1: The recipe is not valid: words is '1'"),
        ("{ name = ", "{ title = ", 'step 2, case 1: there is no key "title" here.'),
        ("B.gain.low", "C.gain.low", 'step 2: the check "C.gain.low > 0" names case C'),
        ("B.gain.low", "A.gain.low", 'step 2: the check "A.gain.low > 0" asks for the gain of A'),
        ("B.gain.low", "B.speed", 'step 2: the check "B.speed > 0" names "speed"'),
        ("> 0.9", "> 90%", '"90%" is neither a number such as 0.5 nor a measure'),
        ("> 0.9", "> 0,9", '"0,9" is neither a number'),
        ("B.gain.low > 0", "1 > 0", "names no measure"),
        ("B.gain.low > 0", "B.gain.low", "must compare two terms"),
        ('["Just as well", ', "[", "step 2: choices must list at least 2"),
        ('["Just as well", "Much less well"]', '"Yes, No"', "step 2: choices must be a list"),
        ("evidence =", 'collection = "/photos"\nevidence =', 'there is no collection "/photos"'),
        ("evidence =", 'preset = "spam"\nevidence =', 'step 2: There is no preset "spam"'),
        ('claim = "', "claim = “", "Retype the left double quotation mark there"),
        ("claim = ", "claim =\u00a0", "Retype the no-break space there"),
        ('"Fifty words" }', '" " }', "step 2, case 2: name is empty"),
        ('"Fifty words can.', "Fifty", "step 2: it is not valid TOML"),
    ],
)
def test_error_names_file_step_and_cause(old, new, message, example_lesson, lesson_directory):
    second_step = example_lesson[example_lesson.index("[[steps]]") :]
    assert old in second_step
    (lesson_directory / "custom.toml").write_text(example_lesson + second_step.replace(old, new))
    (lesson_directory / "valid.toml").write_text(example_lesson)
    lessons, (error,) = load_course()
    assert error.startswith("custom.toml, step 2")
    assert message in error
    assert "custom" not in lessons
    assert "1-words" in lessons
    assert "valid" in lessons


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", '"title" is missing'),
        (b'title = "x"\nsteps = []', "steps must list at least 1"),
        (b'title = "x"\n[steps]\nclaim = "y"', "each step must start with [[steps]]"),
        ('title = "é"'.encode("utf-16"), "not UTF-8"),
        (b"#" * 300_000, "larger than"),
        (b"title = " + b"[" * 5000, "not valid TOML"),
    ],
    ids=["empty", "no steps", "single brackets", "UTF-16", "huge", "deep"],
)
def test_malformed_file_is_reported(content, message, lesson_directory):
    (lesson_directory / "malformed.toml").write_bytes(content)
    (error,) = load_course().errors
    assert error.startswith("malformed.toml: ")
    assert message in error


def test_bom_and_crlf_are_accepted(example_lesson, lesson_directory):
    (lesson_directory / "plain.toml").write_text(example_lesson)
    (lesson_directory / "notepad.TOML").write_text(example_lesson, "utf-8-sig", newline="\r\n")
    lessons = load_course().lessons
    assert lessons["notepad"] == lessons["plain"]


def test_edited_file_is_reloaded_and_built_in_lesson_is_not_replaced(
    example_lesson, lesson_directory
):
    for title in ("First", "Second"):
        (lesson_directory / "custom.toml").write_text(
            example_lesson.replace("How few words will do?", title)
        )
        assert load_course().lessons["custom"].title == title
    (lesson_directory / "2-bag.toml").write_text(example_lesson)
    lessons, errors = load_course()
    assert lessons["2-bag"].collection == "samples"
    assert errors == ["2-bag.toml: another lesson has this name. Rename the file."]


def test_step_inherits_controls_except_image_of_another_collection():
    photo_step, synthetic_step, _ = load_course().lessons["2-bag"].steps
    assert (photo_step.image, synthetic_step.image, synthetic_step.preset) == (
        "monuments/colosseum.webp",
        "",
        "bow",
    )
    with pytest.raises(InputError, match=r'samples has no image "cat\.jpg"'):
        load_context(photo_step.model_copy(update={"image": "cat.jpg"}))
