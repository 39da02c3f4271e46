"""A command NAME is the functions `configure_NAME` and `run_NAME`, and a line in `main.COMMANDS`."""
