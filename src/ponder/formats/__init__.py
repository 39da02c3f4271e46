"""Model files to a `Spec`, and back. Each format is imported when it is first needed."""

from ponder.formats.files import EXTENSIONS, WRITABLE, read, read_bytes, to_text, write

__all__ = ["EXTENSIONS", "WRITABLE", "read", "read_bytes", "to_text", "write"]
