"""Posteriors for every row of a table of cases."""
