"""How far a text may expand. Each limit is well above real use."""

MAX_TEXT_LENGTH = 50_000_000  # characters in a model or a question
MAX_DEPTH = 100  # brackets and operators inside one another
MAX_NUMBER_BITS = 13_000  # in a numerator or denominator: about 3,900 digits
MAX_VARIABLES = 300_000
MAX_MODEL_STEPS = 3_000_000  # loop turns and computed table cells, over a whole model
MAX_QUESTION_STEPS = 500_000
MAX_STATES = 100_000  # of one drawn variable
MAX_LISTED_STATES = 1_000  # a definition with more values does not list them
MAX_NAME_LENGTH = 1_000  # of a family's member
