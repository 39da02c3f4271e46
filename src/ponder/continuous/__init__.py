"""Variables that no table holds: counts without bound, real numbers, and points on regions."""
