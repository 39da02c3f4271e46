"""Model files, evidence and data sets. `registry` lists the formats of model files."""

from ponder.formats.files import read, read_bytes, to_text, write
from ponder.formats.registry import writable

__all__ = ["read", "read_bytes", "to_text", "writable", "write"]
