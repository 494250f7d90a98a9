"""The pages, their headings, and the links between them."""

from typing import NamedTuple, NoReturn

import streamlit as st

from vizbow.array_types import Pixels
from vizbow.features.base import Features
from vizbow.plots.spec.scene import Scene
from vizbow.runtime.paths import TOP_LEVEL
from vizbow.ui.canvas.component import show_canvas


class PageStopped(BaseException):
    """Ends a page early. The shell catches it."""


class PageInfo(NamedTuple):
    """A page's title, and the question that it answers."""

    title: str
    question: str


PAGES = frozendict(
    start=PageInfo("Start", "How does a picture become a class?"),
    images=PageInfo("Images", "What am I working on?"),
    keypoints=PageInfo("Keypoints", "Where does it look?"),
    words=PageInfo("Words", "What is a visual word?"),
    histograms=PageInfo("Histograms", "What do α and the levels do?"),
    constellations=PageInfo("Constellations", "Which arrangement is this object?"),
    search=PageInfo("Search", "Where else is this?"),
    compare=PageInfo("Compare", "Which recipe is better, and where?"),
    predict=PageInfo("Predict", "What does it make of my picture?"),
    lessons=PageInfo("Lessons", "Learn it by experiment"),
)
"""Each has a script `pages/NAME.py`, and query parameters in `views/NAME/parameters.py`."""


def create_page(name: str) -> st.Page:
    """Return the page for `st.navigation`, `st.page_link` and `st.switch_page`."""
    path = TOP_LEVEL / "pages" / f"{name}.py"
    return st.Page(path, title=PAGES[name].title, url_path=name, default=name == "start")


def create_pages() -> list[st.Page]:
    """Return the pages in the order of the navigation bar."""
    return [create_page(name) for name in PAGES]


def show_page_link(name: str, label: str) -> None:
    """Link to a page. The view carries over."""
    st.page_link(
        create_page(name), label=label, icon=":material/arrow_forward:", icon_position="right"
    )


def show_heading(name: str, instruction: str) -> None:
    """Show a page's question, and one sentence that says what to look for."""
    with st.container(gap="xxsmall"):
        st.title(PAGES[name].question, anchor=False)
        st.markdown(instruction)


def stop_page() -> NoReturn:
    """End the page. Unlike Streamlit's own stop, this lets the shell remove its progress bar."""
    raise PageStopped


def stop_if_featureless(pixels: Pixels, features: Features) -> None:
    """If `features` is empty, show the image with a message and end the page."""
    if not len(features):
        height, width = pixels.shape[:2]
        st.info(
            f"This image has no features of this kind. At {width} × {height} pixels it is too "
            "small for a patch, or too plain for a keypoint. Its histogram is all zeros."
        )
        scene = Scene.from_image(pixels, description="The image")
        show_canvas(scene, "featureless", height=0.4)
        stop_page()
