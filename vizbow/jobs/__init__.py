"""Background jobs: the queue, the tasks, the worker and the scheduling policy."""
