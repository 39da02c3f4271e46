"""Drives the kernels: packs a query, looks for a good plan, fits it to memory, runs it and reads it out."""
