"""A mutated override gives a valid result or an InputError."""

import random

from tests.support.mutation import TOKENS, try_reading
from vizbow.recipe.overrides import SETTING_NAMES, apply_overrides, format_settings, parse_overrides
from vizbow.recipe.presets import get_preset, load_presets


def test_random_override_is_refused_or_survives_a_round_trip():
    generator, accepted_count = random.Random(0), 0
    for _ in range(3000):
        base = get_preset(generator.choice(list(load_presets())))
        prefix = generator.choice(["", "", "1.", f"{generator.choice(TOKENS)}."])
        assignment = f"{prefix}{generator.choice(SETTING_NAMES)}={generator.choice(TOKENS)}"
        if recipe := try_reading(apply_overrides, base, parse_overrides([assignment])):
            accepted_count += 1
            assert apply_overrides(base, format_settings(recipe)) == recipe
    assert 50 < accepted_count < 2000
