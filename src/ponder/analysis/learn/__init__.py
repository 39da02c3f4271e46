"""A model's tables from cases: counts with a Dirichlet prior, and EM where cells are blank."""
