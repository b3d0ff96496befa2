"""Extracting and caching the features of video files."""
