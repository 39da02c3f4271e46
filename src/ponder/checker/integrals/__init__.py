"""Integrals and infinite sums, between bounds that interval arithmetic vouches for."""
