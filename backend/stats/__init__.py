"""Statistics on arrays: scales, correlations, splits, MOS and pairwise scaling."""
