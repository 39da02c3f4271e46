"""Every limit on size and work, each well above real use. The manual's page on limits says what happens past
them."""

from typing import NamedTuple


class Rate(NamedTuple):
    burst: int
    per_second: float


# Writing a model or a question
MAX_TEXT_LENGTH = 50_000_000  # characters in a model or a question
MAX_TOKENS = 12_000_000  # words, numbers and signs in it; the numbers of a table's row count as one
MAX_EXPRESSION_DEPTH = 100  # brackets and operators inside one another
MAX_NUMBER_BITS = 13_000  # in a numerator or denominator: about 3,900 digits
MAX_VARIABLES = 300_000  # names in a model, counting each member of a family
MAX_MODEL_STEPS = 12_000_000  # work to expand a model; a step is one name, number or operation read
MAX_QUESTION_STEPS = 4_000_000  # work to expand a question
STEPS_PER_TURN = 12  # what one turn of a loop counts as
BITS_PER_STEP = 16  # a long number counts as a step for each so many bits
MAX_TABLED_TRIALS = 2_000  # a binomial or hypergeometric count that can be larger has no table of fractions
MAX_STATES = 100_000  # of one drawn variable
MAX_DEALT = 2_000  # cards that one statement deals
MAX_COPIES = 10**12  # of one card in a deck
MAX_LISTED_STATES = 1_000  # a definition with more values does not list them
MAX_NAME_LENGTH = 1_000  # characters in the name of a family's member
MAX_RESULT_BITS = 100_000  # in the numerator or denominator of a product, quotient or power
MAX_EVIDENCE_DEPTH = 10  # of lists of evidence

# Opening and saving files
MAX_PARENTS = 31  # of a full table; a noisy-MAX node may have any number
MAX_IMPLIED_CELLS = 20_000_000  # in tables that a file implies but does not spell out, all together
MAX_IMPLIED_STATES = 2_000_000  # states that a file counts but does not name, all together
MAX_NETICA_DEPTH = 100  # of blocks in a Netica file
MAX_DOCTYPE_DEFAULT = 200  # characters in the default attributes that an XML file declares
MAX_TABULATED_CELLS = 2_000_000  # in one table made from a definition or a noisy-MAX node for writing
MAX_JOINT_COLUMNS = 200  # variables in a CSV joint table
MAX_DENOMINATOR_BITS = 13_000  # in the common denominator of a CSV joint table's weights
MAX_FILE_BYTES = 512 * 2**20  # of a file that is read whole, once it is unpacked
ALWAYS_UNPACKED = 16 * 2**20  # what any gzip file may unpack to, however small it is
MAX_PACKING_RATIO = 100  # how many times its own size a gzip file may unpack to

# Drawings and maps
MAX_GROUP_DEPTH = 100  # of groups within groups, or collections within collections
MAX_GEOJSON_VALUES = 5_000_000  # in a GeoJSON file, counted by the commas between them
MAX_SVG_ELEMENTS = 100_000  # counting each copy that `use` makes
MAX_PATH_CHARACTERS = 20_000_000  # likewise

# Data sets
MAX_ROWS_AT_ONCE = 65_536  # of a frame or a Parquet file, read and scored together
MAX_CELLS_AT_ONCE = 4_000_000  # a wide table takes fewer rows at once
MAX_COLUMNS = 100_000
MAX_LINE_CHARACTERS = 4_000_000

# Regions
MAX_CORNERS = 500_000  # of one shape, or of the shapes that are combined
MAX_CROSSINGS = 100_000  # of edges, when shapes are combined
MAX_COORDINATE = 10**100  # of a coordinate
MAX_COORDINATE_DENOMINATOR = 10**400  # of a coordinate
MAX_COLLECTION_DEPTH = 20  # of collections within collections, in well-known text

# Compiling a question to factors
MAX_TERM_CELLS = 10_000_000  # combinations of values in one operation, such as comparing two variables
MAX_GATE_CELLS = 150_000_000  # cells in all the tables that one question's expressions become
MAX_FOLD_STEPS = 6_000_000  # partial results, times operand values, in one count, sum or product
MAX_OUTCOMES = 1_000_000  # rows in a joint distribution that is asked for
MAX_BIT_OPERATIONS = 1e9  # multiplications times their bits, where fractions take over from floats
MAX_PRECISION = 32_768  # bits that are worked out to tell two irrational numbers apart
MAX_LOG_WEIGHT = 1e12  # the size of the logarithm of an irrational weight
MAX_FRACTION_BITS = 2_000_000  # in a fraction that stands in for a number

# Variable elimination. Cost is counted in multiplications, with a few more for each cell
MAX_COST = 3e12  # of one question, over all of its cases: some ten minutes on one core
MAX_CLUSTER_COST = 3e14  # the same when a Dask scheduler is given
MAX_EXACT_COST = 2e9  # the same with exact fractions, which are not compiled; less if they are long
DEFAULT_MEMORY_SHARE = 0.5

# Counting
MAX_COUNTING_STEPS = 1_200_000  # of about a microsecond each, for one question
MAX_POOL_CASES = 4_096  # combinations of the values of the other variables that pools depend on

# Logic
MAX_CIRCUIT_INPUTS = 1_000_000  # of all the gates that one question becomes
MAX_DIAGRAM_STEPS = 1_000_000_000  # of about a tenth of a microsecond each, for one question
MAX_PLAIN_PRODUCTS = 100_000_000  # in fractions, or in numbers beyond floats, which are not compiled
MAX_POSITIVE_FINDINGS = 28  # that share causes, in a noisy-OR diagnosis; each doubles the time

# Processes without end
MAX_CHAIN_STATES = 1_000_000  # of the process together with what the question has to remember
MAX_UNNAMED_VALUES = 50_000  # states, if a family has far more values than its rules' numbers suggest
MAX_UNNAMED_ROUNDS = 500  # of the search for those states, in the same case
MAX_STATE_NAMES = 1_000  # values that one step hands to the next
MAX_STEP_CELLS = 50_000_000  # ways in which a step can go from some states, times the names in a step
MAX_CHAIN_WORK = 2e10  # products of floats for one question; other numbers count as hundreds or more

# Answers in terms of a model's constants
MAX_SYMBOLS = 1_000  # in one formula
MAX_FORMULA_WORK = 6e7  # terms of polynomials made on the way, a long one counting as several
MAX_FORMULA_CHARACTERS = 1_000_000  # in one formula

# Continuous variables
MAX_BLOCK_CASES = 4_096  # combinations of the states of the discrete variables on which one block depends
MAX_BLOCK_CELLS = 200_000  # numbers in the table that one block becomes
MAX_COUNT_ROWS = 2_000  # rows in the distribution of a count that has no bound
MAX_EXACT_BITS = 200_000  # in a power that a fraction needs, such as (1 - p)^n
MAX_HYPERGEOMETRIC_SD = 100_000  # its tails are added up term by term
MAX_SAMPLED_POPULATION = 1_000_000_000  # of a hypergeometric count; NumPy draws from no larger one
MAX_DIRICHLET_SHARES = 200
MAX_DENSITY_CASES = 500  # combinations of a formula's parameters, in each of which it is integrated
MAX_POLYTOPE_STEPS = 60_000  # operations on fractions, before a question on uniforms is left to floats
MAX_EXACT_POLYTOPE_STEPS = 3_000_000  # the same, where a fraction is asked for
MAX_QUADRATURE_NODES = 20_000_000  # values of an integrand or a series, before the question is sampled
MAX_NODES_AT_ONCE = 3_000_000  # of those, held at one time
FARTHEST_LOG = -1e270  # the log of a weight, beyond which it only counts as possible
BLURRED_LOG = -1e9  # the log of a weight, beyond which too few digits are left to compare it with one near it
FAINTEST_LOG = -1e6  # the log of the odds against a case of a block, beyond which it only counts as possible

# Points on regions
MAX_LINES = 64  # directions and regions in one question; with more, the answer is an estimate
MAX_GEOMETRY_OUTCOMES = 20_000  # combinations of truths that are listed together; likewise
MAX_PIECES = 256  # into which a question cuts one rock; likewise
MAX_DEFINITIONS = 1_000  # uses of definitions that are written out for an argument from geometry
MAX_DEFINITION_DEPTH = 20  # of those, inside one another
# Pairs of edges whose spans overlap along an axis, by the arithmetic that has to go through them.
MAX_FLOAT_PAIRS = 5_000_000_000
MAX_DECIMAL_PAIRS = 10_000_000
MAX_FRACTION_PAIRS = 2_000_000

# The methods of the toolbox
MAX_WORLDS = 50_000  # that `enumerate` visits when it is asked for by name
FEW_WORLDS = 256  # that it visits when the reasoner is only considering it
MAX_CASES = 256  # in one split into cases, or one normalisation
MANY_STATES = 100  # a symmetry may exchange variables that have more, but not their states
MAX_LISTED_CELLS = 2_048  # of a table whose own symmetries are sought
MAX_SYMMETRY_CELLS = 50_000  # in all the tables that a search for a symmetry looks at
MAX_SYMMETRY_WORK = 150_000_000  # links followed by one search
MAX_IMAGES = 120  # equally likely cases in an argument from indifference
MAX_SAMPLES = 20_000_000  # in one estimate, or one call of `sample`
MAX_SAMPLED_CELLS = 200_000_000  # worlds times variables, held at once by `sample`
MAX_SOLVED_DRAWS = 2_000  # distinct partial worlds that `sample-partial` solves one by one
MAX_SAMPLED_OUTCOMES = 2_000  # rows of a distribution that is estimated from samples

# The methods of the toolbox, for points on regions
MAX_CASE_CORNERS = 400  # of a rock that `cases` cuts into pieces
MAX_POINT_DRAWS = 200_000_000  # placings that `sample-partial` tries in order to meet the premise
MAX_STRIPS = 5_000_000_000  # partial samples times the rock's corners

# The search for a derivation
MAX_ARGUMENT_DEPTH = 4  # steps from the question to a leaf
MAX_SEARCH_WORK = 2_000  # distributions and findings looked at, over all the goals of one search
MAX_ARGUED_UNKNOWNS = 30  # that bear on a goal which is broken into others unasked
MAX_ARGUED_VARIABLES = 80  # that such a goal and its premise depend on
MAX_EXACT_VARIABLES = 40  # a question that depends on more is explained in floats, unless `exact` is set
MAX_EXACT_CELLS = 400  # likewise, in their tables

# The checker. Past these a step is unchecked, and never accepted
MAX_DERIVATION_CHARACTERS = 100_000_000  # of a derivation's JSON
MAX_DERIVATION_STEPS = 100_000  # in one derivation
MAX_DERIVATION_EXPONENTS = 20_000_000  # of all its numbers together, each of which is read exactly
MAX_CHECK_SECONDS = 60  # of processor time; the steps that are left by then are unchecked
CHECK_BUDGET = 10_000_000  # for one derivation, in units of about a microsecond
MAX_CHECKED_CELLS = 30_000_000  # in one table of an elimination
MAX_COMPARED_CELLS = 4_096  # of a distribution or a proposition that is compared cell by cell
MAX_CHECKED_DIMENSIONS = 2  # continuous unknowns that are integrated together
MAX_EXACTLY_INTEGRATED = 6  # the same, where the checker can integrate exactly
MAX_CHECKED_COUNTS = 3  # counts without a list of states that are summed together
INTEGRAL_BUDGET = 5_000_000  # of the budget, for one integral

# Decisions
MAX_POLICY_CELLS = 20_000_000  # situations times options, for one choice
MAX_POLICY_ROWS = 200_000  # situations of one choice, spelt out by name
MAX_UTILITY_INTEGRALS = 5_000  # expectations of one continuous utility
MAX_TREE_NODES = 5_000  # of the decision tree that a derivation rolls back
MAX_TREE_DEPTH = 60  # choices and observations on one path of that tree

# Most probable explanations
MAX_EXPLANATIONS = 10_000  # listed by one call

# Diagnosis
MAX_DIAGNOSIS_CELLS = 10_000_000  # the target's possible values, times the states of all variables

# Learning
MAX_LEARNT_CELLS = 4_000_000  # of a noisy-MAX or a joint table, once written out in full
MAX_FEATURE_STATES = 200  # of one column, for naive Bayes
MAX_GAP_CASES = 1_024  # combinations of a variable's causes among which gaps in the data are remembered

# Streams of readings
MAX_BELIEF_CELLS = 20_000_000  # in one table of a step, such as the joint distribution of the hidden state
MAX_STEPS_AHEAD = 10_000_000  # of a belief's prediction

# Pictures of networks
MAX_DRAWN_NODES = 10_000  # variables and utilities in one drawing
MAX_DRAWN_LINKS = 50_000
MAX_GAPS = 30_000  # places where a link passes a row; with more, links are drawn straight
MAX_BARS = 12  # a variable with more states is drawn as a histogram
MAX_CHARTS = 60  # variables in a notebook's display of marginals
MAX_PIXELS = 40_000_000

# The workbench
MAX_UPLOAD_BYTES = 64 * 2**20  # a model file, as it is sent
MAX_JSON_BYTES = 2 * 2**20  # any other request
MAX_QUESTION_CHARACTERS = 20_000  # a question, or one finding
MAX_FINDINGS = 5_000  # in one request
MAX_REQUESTED_SAMPLES = 10_000_000  # that a request may ask a sampling method for
MAX_POND_CORNERS = 20_000  # of a rock in the Pond view
MAX_POND_RINGS = 200  # its parts and holes

QUERY_SECONDS = 60.0  # the default of --time-limit
ABANDONED_SECONDS = 2  # work that nobody waits for may go on this long, about what a new worker would cost
MAX_WORKERS = 3  # processes, each with one request at a time
WORKER_BYTES = 2**30  # what a worker may hold beyond --memory: the libraries and its open models
MAX_WAITING = 64  # requests in line for a worker

MAX_HELD_MODELS = 200  # held by the server as they were sent, the least recently used dropped first
MAX_HELD_BYTES = 256 * 2**20  # their sizes together
MAX_OPEN_MODELS = 4  # held by each worker, parsed and with their caches

MAX_SHOWN_ROWS = 500  # of a distribution that the page shows
MAX_EDITED_CELLS = 20_000  # a network with larger tables opens as text only on request
MAX_EDITED_CHARACTERS = 500_000  # and so does a longer .prob file

# Studies
MAX_SETTINGS_BYTES = 1_000_000  # of study.toml
MAX_PONDS = 500  # in one study
MAX_POND_VERTICES = 5_000  # corners of one study's rock, which travels to every browser
MAX_TRIALS = 2_000_000  # rows of a trials file

MAX_REQUEST_BYTES = 4_096  # of the body of a participant's request
MAX_ID_LENGTH = 128  # characters of a recruitment, study or session id
MAX_MILLISECONDS = 10**10  # of a response time
PARTICIPANT_RATE = Rate(burst=600, per_second=10)  # requests by one participant
SIGN_UP_RATE = Rate(burst=600, per_second=1)  # consents from one address
VISITOR_RATE = Rate(burst=6_000, per_second=100)  # pages and unrecognised requests from one address
MAX_RATE_KEYS = 100_000  # callers whose rates are remembered

MAX_PROCESS_SAMPLES = 1_000  # a process model's m
MAX_PREFERENCE = 6  # the strength of a preference for the left or the top
MAX_PEOPLE = 10_000  # in one simulated experiment
MAX_SIMULATED_PEOPLE = 100_000_000  # people times experiments
MAX_MATCHED_SAMPLES = 100  # the largest m that an analysis tries
MAX_PREDICTIONS = 10_000_000  # ratings from one call of `predict`
