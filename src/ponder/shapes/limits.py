"""How large a shape may be."""

MAX_CORNERS = 500_000  # of one shape, or of the shapes that are combined
MAX_CROSSINGS = 100_000  # of edges, when shapes are combined
MAX_MAGNITUDE = 10**100  # of a coordinate
MAX_DENOMINATOR = 10**400  # of a coordinate
MAX_COLLECTION_DEPTH = 20  # of collections within collections, in well-known text
