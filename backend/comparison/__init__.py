"""Comparisons of video pairs and of directories."""
