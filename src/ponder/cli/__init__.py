"""The command line: a file in `commands` for each command."""
