"""An analyst's jobs, each built on inference: score, decide, diagnose, learn, and more."""
