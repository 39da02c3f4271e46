"""Each command has `configure(parser)` and `run(arguments)`, and is imported only when it is run."""
