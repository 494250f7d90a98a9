"""Results that another program computed, read from files and scored on our split."""
