"""How far a text may expand. Each limit is well above real use."""

MAX_TEXT_LENGTH = 50_000_000  # characters in a model or a question
MAX_TOKENS = 12_000_000  # words, numbers and signs in it; the numbers of a table's row count as one
MAX_DEPTH = 100  # brackets and operators inside one another
MAX_NUMBER_BITS = 13_000  # in a numerator or denominator: about 3,900 digits
MAX_VARIABLES = 300_000  # names in a model, counting each member of a family
MAX_MODEL_STEPS = 12_000_000  # work to expand a model; a step is one name, number or operation read
MAX_QUESTION_STEPS = 4_000_000  # work to expand a question
STEPS_PER_TURN = 12  # what one turn of a loop counts as
BITS_PER_STEP = 16  # a long number counts as a step for each so many bits
MAX_TABLED_TRIALS = 2_000  # a binomial with more has no table of fractions
MAX_STATES = 100_000  # of one drawn variable
MAX_LISTED_STATES = 1_000  # a definition with more values does not list them
MAX_NAME_LENGTH = 1_000  # characters in the name of a family's member
