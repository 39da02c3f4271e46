"""Arguments that follow a network: tables of cases, likelihood ratios, recursions and factors."""
