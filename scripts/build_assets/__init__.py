"""Rebuilds the files in assets/: `python -m clipjury.scripts.build_assets DATA`."""
