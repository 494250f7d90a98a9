"""One image's scores, their attribution, and the nearest training images."""

import streamlit as st

from vizbow.pipeline.model import NoFeaturesError
from vizbow.plots.escaping import escape_markdown
from vizbow.plots.formulas.scores import create_evidence_formula
from vizbow.plots.spec.scene import Scene
from vizbow.ui.canvas.component import show_canvas
from vizbow.ui.navigation import show_heading, stop_page
from vizbow.ui.state import view
from vizbow.ui.views.predict.answer import select_contrast_class, show_answer
from vizbow.ui.widgets.evidence import show_evidence
from vizbow.ui.widgets.fitting import require_model
from vizbow.ui.widgets.formula import show_formulas
from vizbow.ui.widgets.image_input import select_image
from vizbow.ui.widgets.labelling import show_labelling_button

show_heading(
    "predict", "It can only name a class that it knows. See whether it looks at the right things."
)

if len(view.get_collection().classes) < 2:
    st.info(
        "A classifier needs at least two classes. Label these photos, or choose the samples in the "
        "sidebar and upload a photo here."
    )
    show_labelling_button("predict")
    stop_page()

experiment, item = view.get_experiment(), select_image()
left, right = st.columns([2, 3], gap="medium")
with left:
    show_canvas(Scene.from_image(view.get_display_pixels(item), caption=item.name), "picture")

with right:
    model = require_model(experiment, items=[item])
    if model is None:
        stop_page()
    try:
        class_index, scores = model.predict_traces(model.trace_image(item, memoise=True))
    except NoFeaturesError as error:
        st.info(f"{error} Try another picture.", icon=":material/hide_image:")
        stop_page()
    show_answer(experiment, model, item, class_index, scores)

class_indices = [class_index, select_contrast_class(model, item, class_index, scores)]
predicted_name, contrast_name = (escape_markdown(model.classes[index]) for index in class_indices)
st.subheader(f"Why “{predicted_name}” and not “{contrast_name}”", anchor=False)
attribution = show_evidence(experiment, model, item, class_indices, with_photo=False)
score_formula = model.classifier.create_formula(scores)
show_formulas(lambda: [score_formula, create_evidence_formula(attribution)])
