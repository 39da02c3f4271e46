"""Arguments about continuous variables: lengths, areas, order statistics and iterated integrals."""
