"""Questions that are made of other questions: calculations on answers, and conditional tables."""
