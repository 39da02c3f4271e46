"""Exact inference that exploits logic, where tables would be too wide. See "Logic" in docs/engine.md."""
