"""System rankings and reports."""
