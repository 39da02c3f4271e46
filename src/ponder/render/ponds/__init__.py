"""Ponds in words and pictures: the rock, the beetles, and what each method sees in them."""
