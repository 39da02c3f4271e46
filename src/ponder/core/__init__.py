"""The data that everything else works on: numbers, expressions, models, regions and derivations."""
