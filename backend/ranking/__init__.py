"""LMM-PVQA: a ranker that learns from pairs, without human labels."""
