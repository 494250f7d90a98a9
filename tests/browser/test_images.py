"""The Images page: uploads, local directories, collection names and the gallery."""

import itertools
import shutil

from playwright.sync_api import expect

from vizbow.runtime.paths import TOP_LEVEL
from vizbow.storage.workspace import Workspace

SAMPLES = TOP_LEVEL / "sample_data"
MARKUP_NAMES = ("![x](y.png) `a` $b$", "<img src=y.png> __c__")


def upload_files(app, files, input_index=0):
    app.main.get_by_role("button", name="Upload").click()
    app.page.locator("[data-testid=stPopoverBody] input[type=file]").nth(
        input_index
    ).set_input_files(files)
    app.page.wait_for_url("**collection=upload*")
    app.wait_until_idle()


def create_class_directories(root, names):
    for name, source in zip(names, ("fish/fish", "tools/hammer"), strict=True):
        (root / name).mkdir(parents=True)
        for number in (1, 2, 3):
            shutil.copy(SAMPLES / f"{source}{number}.webp", root / name)
    return root


def test_an_uploaded_directory_is_shown_by_class_saved_and_linked(app, create_session, tmp_path):
    directory = create_class_directories(tmp_path / "mine", ("001", "cats"))
    (directory / "cats" / "broken.jpg").write_text("not a photo")
    app.open_page("images")
    upload_files(app, directory, input_index=1)
    expect(app.main.locator(".heading:not(:empty)")).to_have_text(["001 · 3", "cats · 3"])
    app.main.get_by_text("1 file was skipped").click()
    expect(app.main.get_by_text("broken.jpg")).to_be_visible()

    app.main.get_by_role("button", name="Name or remove").click()
    app.page.get_by_label("A name for this collection").fill("Week 3")
    app.page.get_by_test_id("stPopoverBody").get_by_role("button", name="Save").click()
    app.page.wait_for_url("**collection=saved*")
    other_session = create_session()
    other_session.open_page("images", collection="saved:Week 3")
    expect(other_session.locate_canvas("gallery")).to_have_count(6)


def test_local_path_is_not_in_the_url_and_names_are_escaped(app, tmp_path):
    directory = create_class_directories(tmp_path / "local", MARKUP_NAMES)
    app.open_page("images")
    app.main.get_by_role("button", name="Open a folder").click()
    app.page.get_by_label("The path of a folder").fill(str(directory))
    app.page.keyboard.press("Enter")
    app.page.wait_for_url("**collection=saved*")
    assert app.query == {"collection": "saved:local"}
    app.open_page(recipe="words=30", **app.query)
    expect(app.main.get_by_text(MARKUP_NAMES[0]).first).to_be_visible()
    expect(app.main.locator("img, .katex")).to_have_count(0)
    assert not [url for url in app.requests if url.endswith("y.png")]


def test_behind_a_proxy_an_upload_belongs_to_one_browser(create_session):
    proxied = {"extra_http_headers": {"X-Forwarded-For": "192.0.2.1"}}
    first, second = create_session(**proxied), create_session(**proxied)
    first.open_page("images")
    expect(first.main.get_by_role("button", name="Open a folder")).to_have_count(0)
    upload_files(first, SAMPLES / "fish" / "fish5.webp")
    link = first.query
    first.open_page("images", **link)
    expect(first.locate_canvas("gallery")).to_have_count(1)
    second.open_page("images", **link)
    expect(second.main.get_by_text("not in your workspace")).to_be_visible()


def test_gallery_filters_by_class_and_paginates(app):
    app.open_page("images")
    app.main.get_by_role("button", name="Show all of tools").click()
    expect(app.locate_canvas("gallery")).to_have_count(35)
    app.main.get_by_role("button", name="Page 2").click()
    expect(app.locate_canvas("gallery")).to_have_count(3)
    app.locate_canvas("gallery").first.press("ArrowRight")
    app.page.keyboard.press("Enter")
    app.wait_until_idle()
    assert app.query["image"] == "tools/wrench.webp"
    expect(
        app.main.get_by_role("link", name="CC0").or_(app.main.get_by_text("Public Domain"))
    ).to_be_visible()


def test_an_upload_with_missing_files_is_refused_and_can_be_repeated(app, tmp_path):
    for index in range(90):
        path = tmp_path / "ninety" / "abc"[index % 3] / f"{index}.webp"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLES / "fish" / "fish1.webp", path)
    uploads_before, should_abort = (
        Workspace.for_owner().list_uploads(),
        itertools.cycle([False, False, True]),
    )
    app.open_page("images")
    app.page.route(
        "**/upload_file/**",
        lambda route: route.abort() if next(should_abort) else route.continue_(),
    )
    app.main.get_by_role("button", name="Upload").click()
    menu = app.page.get_by_test_id("stPopoverBody")
    menu.locator("input[type=file]").nth(1).set_input_files(tmp_path / "ninety")
    expect(menu).to_contain_text("Only 60 of 90 files arrived")
    app.wait_until_idle()
    assert (Workspace.for_owner().list_uploads(), app.query["collection"]) == (
        uploads_before,
        "samples",
    )

    app.page.unroute("**/upload_file/**")
    menu.locator("input[type=file]").nth(1).set_input_files(tmp_path / "ninety")
    app.page.wait_for_url("**collection=upload*")
    assert len(Workspace.for_owner().open_collection(app.query["collection"]).items) == 90


def test_deleting_an_upload_asks_and_is_undone_after_a_reload(app):
    workspace = Workspace.for_owner()
    source = workspace.add_upload([("undo.webp", (SAMPLES / "fish" / "fish2.webp").read_bytes())])
    app.open_page("images", collection=workspace.save_collection("Undo me", source))
    app.main.get_by_role("button", name="Name or remove").click()
    app.page.get_by_role("button", name="Delete the uploaded images").click()
    app.wait_until_idle()
    assert source in workspace.list_uploads()
    app.page.get_by_role("button", name="Delete them").dblclick()
    app.page.wait_for_url("**collection=samples*")
    assert source not in workspace.list_uploads()

    app.open_page("images")
    app.main.get_by_role("button", name="Trash").click()
    app.page.get_by_test_id("stPopoverBody").get_by_role("button", name="Restore").first.click()
    expect(app.locate_canvas("gallery")).to_have_count(1)
    assert workspace.get_saved_sources()["Undo me"] == source
