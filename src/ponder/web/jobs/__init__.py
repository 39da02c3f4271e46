"""What each request does, in a worker: calls of the library, with results as plain JSON values."""
