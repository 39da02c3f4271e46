"""The lecture's examples, typed as the slides have them."""

from fractions import Fraction as F

import pytest

import ponder

DIE = "Die ~ uniform(1..6)\nOdd := Die % 2 = 1"
WEATHER = "Weather ~ choice({sunny: .72, rain: .1, cloudy: .08, snow: .1})\nCavity ~ chance(0.2)"
DENTIST = """
Cavity, Toothache, Catch ~ table({
  (cavity, toothache, catch): .108, (cavity, toothache, ¬catch): .012,
  (cavity, ¬toothache, catch): .072, (cavity, ¬toothache, ¬catch): .008,
  (¬cavity, toothache, catch): .016, (¬cavity, toothache, ¬catch): .064,
  (¬cavity, ¬toothache, catch): .144, (¬cavity, ¬toothache, ¬catch): .576})
RavensWin ~ chance(0.6)
"""
MENINGITIS = "M ~ chance(0.0001)\nS ~ chance(0.8 if m else (0.1 - 0.8 × 0.0001) / (1 - 0.0001))"
WUMPUS = """
P[i,j] ~ chance(0.2) for i in 1..4, j in 1..4
B[1,1] := P[1,2] ∨ P[2,1]
B[1,2] := P[1,1] ∨ P[2,2] ∨ P[1,3]
B[2,1] := P[1,1] ∨ P[2,2] ∨ P[3,1]
b := ¬b[1,1] ∧ b[1,2] ∧ b[2,1]
known := ¬p[1,1] ∧ ¬p[1,2] ∧ ¬p[2,1]
"""
AIRPORT = "odds := {25: 0.04, 90: 0.70, 120: 0.95, 1440: 0.9999}\nA[t] ~ chance(odds[t]) for t in odds"


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (AIRPORT, "P(A[25])", F("0.04")),
        (DIE, "P(Die ≤ 3)", F(1, 2)),
        (DIE, "P(Odd = true)", F(1, 2)),
        (
            WEATHER,
            "P(Weather)",
            {"sunny": F("0.72"), "rain": F("0.1"), "cloudy": F("0.08"), "snow": F("0.1")},
        ),
        (WEATHER, "P(Weather = sunny, Cavity = false)", F("0.576")),
        ("A, B ~ chance(1/3)", "P((a ∨ b) ≡ (¬a ∧ b) ∨ (a ∧ ¬b) ∨ (a ∧ b))", 1),
        ("Temp ~ uniform(18, 26)", "P(Temp < 22.0)", F(1, 2)),
        ("Temp ~ uniform(18, 26)", "P(Temp = 21.6)", 0),
        ("X ~ uniform(18, 26)", "density(X = 20.5)", F("0.125")),
        ("X ~ uniform(18, 26)", "P(20.5 ≤ X ≤ 20.5 + 0.01)", F("0.00125")),
        (DENTIST, "P(toothache)", F("0.2")),
        (DENTIST, "P(cavity ∨ toothache)", F("0.28")),
        (DENTIST, "P(¬cavity|toothache)", F("0.4")),
        (DENTIST, "distribution(Cavity|toothache)", {True: F("0.6"), False: F("0.4")}),
        (DENTIST, "P(cavity|toothache, cavity)", 1),
        (DENTIST, "P(cavity|toothache, RavensWin)", F("0.6")),
        (DENTIST, "P(catch|toothache, ¬cavity)", F("0.2")),
        (DENTIST, "P(Cavity|toothache ∧ catch)", F(27, 31)),
        (MENINGITIS, "P(m|s)", F("0.0008")),
        (WUMPUS, "P(P[1,3]|known,b)", F(9, 29)),
        (WUMPUS, "P(P[2,2]|known, ¬b[1,1], b[1,2], b[2,1])", F(25, 29)),
    ],
)
def test_slide(text, question, expected):
    assert ponder.parse(text).ask(question, exact=True).fraction == expected
