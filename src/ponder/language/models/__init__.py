"""The model language: statements, laws, and the compiler that turns them into a `Spec`."""
