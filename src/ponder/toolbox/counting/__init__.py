"""Counting arguments about like draws: dice, coins, cards and balls from an urn."""
