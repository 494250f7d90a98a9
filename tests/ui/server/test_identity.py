import pytest
import streamlit as st

from tests.support.app_test import get_messages, open_page


@pytest.mark.parametrize("headers", [None, {"Origin": "http://192.0.2.1"}, {"Forwarded": "for=x"}])
def test_visitor_gets_no_path_input_and_no_owner_upload(edge_case_collection, monkeypatch, headers):
    monkeypatch.setattr(type(st.context), "headers", {"Origin": "http://[::1]:8501"})
    assert any("path of a folder" in field.label for field in open_page("images").text_input)
    if headers:
        monkeypatch.setattr(type(st.context), "headers", headers)
    else:
        monkeypatch.setenv("VIZBOW_CLASSROOM", "1")
    monkeypatch.setattr(type(st.context), "cookies", {})
    app = open_page("images", collection=edge_case_collection)
    assert "not in your workspace" in get_messages(app)
    assert not app.text_input
