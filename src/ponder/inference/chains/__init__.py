"""Answers about processes without end, as questions about finite Markov chains."""
