"""The checker's own geometry, for questions about points that are uniform on regions."""
