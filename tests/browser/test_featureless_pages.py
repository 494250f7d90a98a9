"""The Predict and Start pages with an image that has no features, and exports on Windows."""

from PIL import Image
from playwright.sync_api import expect

from vizbow.storage.workspace import Workspace

SMALL_RECIPE = "words=24 max_side=128"


def test_blank_image_gets_a_message_and_no_class(app, photos):
    Image.new("L", (128, 96), 200).save(photos / "fish" / "blank.png")
    collection = Workspace.for_owner().save_collection("with a blank image", str(photos))
    for page in ("", "predict"):
        app.open_page(page, collection=collection, image="fish/blank.png", recipe=SMALL_RECIPE)
        expect(app.main).to_contain_text("No features were found in this image")
        expect(app.main).not_to_contain_text("It says")


def test_windows_browser_gets_a_command_for_each_shell(create_session, photos):
    directory = photos.rename(photos.with_name("$5 photos"))
    collection = Workspace.for_owner().save_collection("with a dollar sign", str(directory))
    app = create_session(user_agent="Mozilla/5.0 (Windows NT 10.0; Win64; x64)")
    app.open_page("predict", collection=collection, recipe=SMALL_RECIPE)
    app.main.get_by_role("button", name="Export").first.click()
    menu = app.page.get_by_test_id("stPopoverBody")
    expect(menu).to_contain_text(f"vizbow evaluate '{directory}'")
    menu.get_by_role("tab", name="Command Prompt").click()
    expect(menu).to_contain_text(f'vizbow evaluate "{directory}"')
