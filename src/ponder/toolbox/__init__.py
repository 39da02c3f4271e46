"""The methods of argument, their registry, and the search among them."""
