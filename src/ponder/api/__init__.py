"""The public `Model`: a thin front, with a mixin for each group of jobs."""
