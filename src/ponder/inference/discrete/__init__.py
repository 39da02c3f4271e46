"""Exact inference on discrete variables: compiles a question to factors, plans, and eliminates variables."""
