"""The public `Model`, the results that it gives, and `ponder.ponds`."""
