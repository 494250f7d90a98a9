"""A mutated link gives a valid result or an InputError."""

import random

from tests.support.mutation import mutate_text, try_reading
from vizbow.recipe.presets import get_preset, load_presets
from vizbow.ui.state.query_params import format_recipe_text, parse_recipe_text


def test_mutated_link_is_refused_or_survives_a_round_trip():
    generator, accepted_count = random.Random(0), 0
    for _ in range(2000):
        name, other = generator.choices(list(load_presets()), k=2)
        texts = format_recipe_text(name, get_preset(other)), get_preset(other).model_dump_json()
        text = mutate_text(generator.choice(texts), generator)
        if recipe := try_reading(parse_recipe_text, name, text):
            accepted_count += 1
            assert parse_recipe_text(name, format_recipe_text(name, recipe)) == recipe
    assert 20 < accepted_count < 1500
