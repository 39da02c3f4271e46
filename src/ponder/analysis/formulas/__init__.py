"""Answers in terms of a model's constants: the usual plan and kernels, run on rational functions."""
