"""Tables of cases, from files or frames, read a chunk at a time as the states of a model's variables."""
