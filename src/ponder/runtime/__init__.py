"""Plumbing that knows nothing of probability."""
