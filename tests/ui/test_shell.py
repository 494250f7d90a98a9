from tests.support.app_test import get_messages, open_page
from vizbow.runtime.paths import TOP_LEVEL
from vizbow.runtime.progress import report_progress
from vizbow.ui import navigation, shell


def test_progress_bar_is_removed_when_page_stops_early(edge_case_collection, monkeypatch):
    stop_if_featureless = navigation.stop_if_featureless

    def report_and_stop(*arguments):
        report_progress("Working")
        stop_if_featureless(*arguments)

    monkeypatch.setattr(shell, "_PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(navigation, "stop_if_featureless", report_and_stop)
    app = open_page("keypoints", collection=edge_case_collection, image="fish/blank.png")
    assert "no features" in get_messages(app)
    assert not app.get("progress")


def test_no_page_bypasses_the_shell_cleanup():
    paths = [*(TOP_LEVEL / "pages").glob("*.py"), *(TOP_LEVEL / "vizbow" / "ui").rglob("*.py")]
    assert [path.name for path in paths if "st.stop(" in path.read_text("utf-8")] == []
