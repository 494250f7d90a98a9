import pytest

from vizbow.data.loader import open_collection
from vizbow.errors import InputError

ROWS = "".join(f"{label}/{n}.png,{label}\n" for label in ("001", "café", "dog") for n in range(4))
PLAIN = "path,label\n" + ROWS
VARIANTS = {
    "plain": PLAIN,
    "semicolons, mark and CRLF": "\ufeff" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
    "tabs and CR": PLAIN.replace(",", "\t").replace("\n", "\r"),
    "letter case": " Path , LABEL\n" + ROWS.replace("dog/", "Dog/").replace(".png", ".PNG"),
    "title and empty rows": 'My "pets", by label\n,\n\n' + PLAIN.replace("\n", "\n,\n\n"),
    "backslashes": "path,label\n" + "".join(f".\\{r}\n" for r in ROWS.replace("/", "\\").split()),
    "split accents": PLAIN.replace("é", "e\u0301"),
    "other columns": "".join(f',"a, b",{row},\n' for row in PLAIN.split()),
    "pasted twice": PLAIN + PLAIN,
}


def open_table(directory, text, **options):
    (directory / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_collection(directory / "list.csv", **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_csv_variants_equal_class_directories(variant, clean_directory, get_records):
    collection = open_table(clean_directory, VARIANTS[variant])
    assert (get_records(collection), collection.skipped) == (
        get_records(open_collection(clean_directory)),
        (),
    )


def test_the_split_column_absolute_paths_and_incomplete_rows(clean_directory):
    rows = f"{clean_directory}/dog/0.png,a,Train\n"
    rows += "dog/1.png,a,test\ndog/2.png,a,\ndog/3.png,,val\nno.png,a,val"
    collection = open_table(clean_directory, "path,label,split\n" + rows)
    assert [(i.name, i.part) for i in collection.items] == [
        ("dog/0.png", "train"),
        ("dog/1.png", "test"),
    ]
    assert dict(collection.skipped) == {
        "dog/2.png": "its split is empty",
        "dog/3.png": "its label is empty",
        "no.png": "there is no such file",
    }


def test_a_file_listed_in_two_parts_is_reported(clean_directory):
    collection = open_table(
        clean_directory, "path,label,split\ndog/0.png,a,train\ndog/0.png,a,test\n"
    )
    assert len({item.name for item in collection.items}) == 2
    assert "different parts" in " ".join(collection.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS, "header row"),
        ("path,label,label\n", "two columns"),
        (PLAIN + "dog/0.png,cat\n", "line 14: dog/0.png has another label on line 10"),
        (PLAIN + "x.png,Dog\n", "line 14.*letter case"),
        (PLAIN + "x.png,big, brown\n", "line 14 has more cells"),
        ('path,label\ndog/0.png,"a\ndog/1.png,b\n', "quote"),
        ("path,label,split\ndog/0.png,a,trian\n", "line 2: the split is 'trian'"),
        (PLAIN.encode("cp1252"), "UTF-8"),
        (PLAIN.encode("utf-16-le"), "UTF-8"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_table_names_the_cause(text, message, clean_directory):
    with pytest.raises(InputError, match=message):
        open_table(clean_directory, text)


def test_confined_table_does_not_reveal_outside_files(clean_directory, tmp_path, save_image):
    private = save_image(tmp_path / "private.png", 99)
    rows = f"{private},a\n../private.png,a\n..\\PRIVATE.png,a\n../missing.png,a\n"
    collection = open_table(clean_directory, PLAIN + rows, confined_to=clean_directory)
    assert (len(collection.items), len(collection.skipped)) == (12, 4)
    assert {reason for _, reason in collection.skipped} == {
        "it is outside the directory that may be read"
    }
