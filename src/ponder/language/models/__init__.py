"""The model language.

`statements` splits a text into statements, and `dependencies` takes their `members` in an order in which
each follows what it needs. `compiler` gives each member to `distributions` and `random_variables`, or to
`tables`, `noisy` or `definitions`, and collects the variables in a `Spec`.
"""
