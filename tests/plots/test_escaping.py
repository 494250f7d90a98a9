from vizbow.plots.escaping import escape_markdown, escape_plotly


def test_escaped_text_contains_no_markup():
    assert escape_markdown("a ``b``\n\n# c") == "``` a ``b`` # c ```"
    assert escape_plotly("<b>$x$ %{y}") == "&lt;b&gt;&#36;x&#36; &#37;{y}"
