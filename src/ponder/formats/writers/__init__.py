"""A `Spec` as the text of each format. Each module has `write(spec, notices) -> str`."""
