"""Answers questions. Each backend is a way to do so, and the solver chooses among them."""
