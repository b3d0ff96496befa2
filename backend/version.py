"""The release number. A Space runs the source uninstalled, so package metadata cannot supply it."""

VERSION = "0.3.0"
