"""Sizes past which a file is refused. Those for whole files and gzip are in `support.text`."""

MAX_PARENTS = 31  # of a full table; a noisy-MAX node may have any number
MAX_IMPLIED_CELLS = 20_000_000  # in tables that a file implies but does not spell out, all together
MAX_IMPLIED_STATES = 2_000_000  # states that a file counts but does not name, all together
MAX_NESTING = 100  # of blocks in a Netica file
MAX_DOCTYPE_DEFAULT = 200  # characters in the default attributes that an XML file declares
MAX_TABULATED_CELLS = 2_000_000  # in one table made from a definition or a noisy-MAX node for writing
MAX_JOINT_COLUMNS = 200  # variables in a CSV joint table
MAX_DENOMINATOR_BITS = 13_000  # in the common denominator of a CSV joint table's weights
