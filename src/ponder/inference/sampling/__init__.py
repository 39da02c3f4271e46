"""Drawing worlds given a premise."""
