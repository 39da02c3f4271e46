"""Exact probabilistic inference that shows its work."""
