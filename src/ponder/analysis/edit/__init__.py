"""Editing a model, and comparing two. Each edit makes a new `Spec`, which `text` then writes into the model's
text."""
