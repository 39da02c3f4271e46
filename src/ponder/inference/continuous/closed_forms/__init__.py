"""Ways to solve a `Problem`. Each raises `Declined` where it does not apply."""
