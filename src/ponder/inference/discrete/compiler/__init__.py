"""Compiles models and questions to factors, without an exponential table for a long expression."""
