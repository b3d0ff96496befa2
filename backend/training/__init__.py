"""Fitting and evaluating heads on a workspace's videos and labels."""
