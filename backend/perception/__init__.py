"""The frozen models, which turn a Sample into VideoFeatures."""
