"""A question about a process without end, read as one about a Markov chain."""
