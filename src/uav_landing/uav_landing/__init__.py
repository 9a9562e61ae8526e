"""Mission, guidance, the one-process pipeline and the flight report."""
