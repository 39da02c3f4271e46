"""A whole network from cases alone: the states or bins of each column, and the links between them."""
