"""Model files, evidence and data sets. `registry` lists the formats of model files."""

from typing import Any

from ponder.formats.files import read, read_bytes, to_text, write
from ponder.formats.registry import writable

# A user's table, or an object of a library that may not be installed. Its shape is checked as it is read.
Foreign = Any

__all__ = ["Foreign", "read", "read_bytes", "to_text", "writable", "write"]
