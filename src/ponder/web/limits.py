"""Limits of the workbench."""

MOST_UPLOAD_BYTES = 64 * 2**20  # a model file, as it is sent
MOST_JSON_BYTES = 2 * 2**20  # any other request
MOST_QUESTION_LETTERS = 20_000  # a question, or one finding
MOST_FINDINGS = 5_000  # in one request
MOST_SAMPLES = 10_000_000  # that a request may ask a sampling method for
MOST_POND_CORNERS = 20_000  # of a rock in the Pond view
MOST_POND_RINGS = 200  # its parts and holes

QUERY_SECONDS = 60.0  # the default of --time-limit
ABANDONED_SECONDS = 0.5  # work that nobody waits for may go on this long, which saves restarting its worker
MOST_WORKERS = 3  # processes, each with one request at a time
WORKER_BYTES = 2**30  # what a worker may hold beyond --memory: the libraries and its open models
MOST_WAITING = 64  # requests in line for a worker

MOST_MODELS = 200  # held by the server as they were sent, the least recently used dropped first
MOST_HELD_BYTES = 256 * 2**20  # their sizes together
MOST_OPEN_MODELS = 4  # held by each worker, parsed and with their caches

MOST_ROWS = 500  # of a distribution that the page shows
MOST_EDITED_CELLS = 20_000  # a network with larger tables opens as text only on request
MOST_EDITED_LETTERS = 500_000  # and so does a longer .prob file
