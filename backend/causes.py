"""The causes to which a score's lost points are attributed."""

# The order is that of the columns of `Scores.causes`. The names are published as JSON keys.
CAUSES = ("blur", "noise", "compression", "resolution", "exposure", "shake", "stutter")
