"""How well a model predicts one column of a table from the others."""
