"""The checker's own closed forms for named distributions."""
