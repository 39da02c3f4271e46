"""A derivation told step by step: one outline, and a file for each format that writes it."""
