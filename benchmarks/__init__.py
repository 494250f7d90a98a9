"""Speed, memory and accuracy, measured against the fastest public implementations."""
