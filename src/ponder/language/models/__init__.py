"""The model language: statements, distributions, and the compiler that turns them into a `Spec`."""
