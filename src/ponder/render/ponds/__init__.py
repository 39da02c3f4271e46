"""Pictures of ponds: the rock, the beetles, and what each method sees in them."""
