"""Which strategy each person used, and how well a design can tell."""
