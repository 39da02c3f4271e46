"""The checker's own counting, for questions about like draws."""
