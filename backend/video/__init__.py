"""Reading, sampling, measuring and writing video. Nothing here imports torch."""
