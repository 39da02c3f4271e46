"""Reading a model and a question with some of the model's numbers left as symbols.

A symbol is at once a constant and a hidden real variable, whose definition is a `RationalFunction`. So the
language never folds its written value into a comparison, a range or an index, and whatever reads it says so.
"""
