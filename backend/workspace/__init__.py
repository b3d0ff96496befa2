"""Workspace storage, roles and background jobs."""
