"""Subjective studies: configuration, trial scheduling, rater sessions and results."""
