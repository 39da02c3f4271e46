"""The study kit's limits, each well above real use."""

from typing import NamedTuple


class Rate(NamedTuple):
    burst: int
    per_second: float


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

MAX_SAMPLES = 1_000  # a process model's m
MAX_PREFERENCE = 6  # the strength of a preference for the left or the top
MAX_PEOPLE = 10_000  # in one simulated experiment
MAX_SIMULATED_PEOPLE = 100_000_000  # people times experiments
MAX_MATCHED_SAMPLES = 100  # the largest m that an analysis tries
MAX_PREDICTIONS = 10_000_000  # ratings from one call of `predict`
