from tests.support.inspection import get_training_set, trace_training_image
from vizbow.inspection.occurrences import find_occurrences
from vizbow.inspection.words import find_dominant_word, find_strongest_words
from vizbow.pipeline.trace import trace_image


def test_patches_come_from_distinct_images_first():
    trace, training = trace_training_image(coding="hard"), get_training_set()
    occurrences, word = find_occurrences(trace.encoder, training), find_dominant_word(trace)
    expected = {
        item
        for item in training.items
        if word in find_strongest_words(trace_image(trace.encoder, item))
    }
    assert {item for item, _ in occurrences.crop_patches(word, len(expected))} == expected
    image_indices = occurrences.get_positions(word)[2]
    assert (image_indices == 0).sum() == (find_strongest_words(trace) == word).sum()
