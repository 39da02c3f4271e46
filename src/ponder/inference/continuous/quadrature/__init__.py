"""Nested adaptive quadrature, and series."""
