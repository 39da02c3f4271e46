"""A writer for each format. Each has `write(document)`, and none lets a text pass for markup."""
