"""How much a drawing or a map may hold."""

MAX_DEPTH = 100  # of groups within groups, or collections within collections
MAX_VALUES = 5_000_000  # in a GeoJSON file, counted by the commas between them
MAX_ELEMENTS = 100_000  # counting each copy that `use` makes
MAX_PATH_CHARACTERS = 20_000_000  # likewise
