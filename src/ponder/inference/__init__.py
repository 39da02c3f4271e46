"""Lowers models and questions to factors, plans, and runs the kernels."""
