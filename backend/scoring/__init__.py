"""Computing scores and verdicts from extracted features."""
