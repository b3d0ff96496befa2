"""The video catalog: files, their tags, search, and the media that browsers receive."""
