"""Filtering, prediction and smoothing of a process, from a row of readings for each step."""
