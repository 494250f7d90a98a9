"""The cost of the traces that evidence computes once its encoder is fitted."""

import math
import os
from collections.abc import Sequence

from vizbow.components import Cost
from vizbow.data.collection import Item
from vizbow.lessons.context import LessonContext
from vizbow.pipeline.cost import estimate_trace_cost


def estimate_traces_cost(
    context: LessonContext, items: Sequence[Item], repeat_count: int = 1
) -> Cost:
    """Estimate the cost of tracing `items` in parallel, with `repeat_count` traces of each."""
    stages, class_count = context.channel.stages, len(context.collection.classes)
    size = _find_largest_size(context, items)
    seconds, memory_bytes = estimate_trace_cost(stages, size, class_count)
    thread_count = min(os.process_cpu_count() or 1, len(items))
    return Cost(repeat_count * len(items) * seconds, repeat_count * thread_count * memory_bytes)


def estimate_test_cost(context: LessonContext, repeat_count: int = 1) -> Cost:
    """Estimate the cost of tracing the selected image and the test images."""
    return estimate_traces_cost(context, [context.item, *context.test_items], repeat_count)


def _find_largest_size(context: LessonContext, items: Sequence[Item]) -> tuple[int, int]:
    return max(map(context.scaling.compute_size, {item.size for item in items}), key=math.prod)
