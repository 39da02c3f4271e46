"""What bears on what: independence, sizes, and the factorisation of a joint table."""
