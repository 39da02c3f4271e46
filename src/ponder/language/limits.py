"""How far a text may expand. Each limit is well above real use."""

MAX_TEXT_LENGTH = 50_000_000  # characters in a model or a question
MAX_DEPTH = 100  # brackets and operators inside one another
MAX_NUMBER_BITS = 13_000  # in a numerator or denominator: about 3,900 digits
MAX_VARIABLES = 300_000
MAX_MODEL_STEPS = 12_000_000  # a step is one name, number or operation read; a loop's turn is 12
MAX_QUESTION_STEPS = 4_000_000
STEPS_PER_TURN = 12
MAX_TABLED_TRIALS = 2_000  # a binomial with more has no table of fractions
MAX_STATES = 100_000  # of one drawn variable
MAX_LISTED_STATES = 1_000  # a definition with more values does not list them
MAX_NAME_LENGTH = 1_000  # of a family's member
