"""The study kit's limits, each well above real use."""

from typing import NamedTuple


class Rate(NamedTuple):
    burst: int
    per_second: float


MAX_SETTINGS_BYTES = 1_000_000
MAX_PONDS = 500
MAX_POND_VERTICES = 5_000
MAX_TRIALS = 2_000_000

MAX_REQUEST_BYTES = 4_096
MAX_ID_LENGTH = 128
MAX_MILLISECONDS = 10**10
PARTICIPANT_RATE = Rate(burst=600, per_second=10)
SIGN_UP_RATE = Rate(burst=600, per_second=1)
VISITOR_RATE = Rate(burst=6_000, per_second=100)
MAX_RATE_KEYS = 100_000

MAX_SAMPLES = 1_000
MAX_PREFERENCE = 6
MAX_PEOPLE = 10_000
MAX_SIMULATED_PEOPLE = 100_000_000
MAX_MATCHED_SAMPLES = 100
MAX_PREDICTIONS = 10_000_000
