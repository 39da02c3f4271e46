"""Verifies a saved derivation against a model. It repeats logic on purpose, and shares no inference code."""
