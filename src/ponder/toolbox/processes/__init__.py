"""Arguments about a process without end."""
