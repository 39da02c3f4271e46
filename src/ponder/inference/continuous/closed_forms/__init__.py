"""The rules and the exact methods of `block_solver`. Each raises `Declined` where it does not apply."""
