"""Processes without end beside the model checker Storm: the time from a model's text to its answer.

Storm is timed with its default solver, which bounds its error, and with sparse LU. A run that passes
`PATIENCE` is stopped.
"""

import signal
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from decimal import Decimal
from fractions import Fraction
from time import process_time

import ponder
from benchmarks.timing import print_table

PATIENCE = 20  # seconds of processor time


def walk(size, start, p):
    return (
        f"""x[0] := {start}; up[t] ~ chance({p}) for t in 1..inf
        x[t] := x[t-1] if x[t-1] in {{0, {size}}} else x[t-1] + (1 if up[t] else -1) for t in 1..inf
        stop := min(t for t in 0..inf if x[t] in {{0, {size}}})""",
        f"""x : [0..{size}] init {start}; [] x>0 & x<{size} -> {p}:(x'=x+1) + 1-{p}:(x'=x-1);""",
    )


def ruin(size, start, p):
    odds = (1 - Decimal(p)) / Decimal(p)
    return (odds**start - 1) / (odds**size - 1)


SQUARE = (
    """d[t] ~ uniform(1..4) for t in 1..inf; x[0] := 0; y[0] := 0
    x[t] := x[t-1] + (d[t] = 1) - (d[t] = 2) for t in 1..inf
    y[t] := y[t-1] + (d[t] = 3) - (d[t] = 4) for t in 1..inf
    stop := min(t for t in 0..inf if abs(x[t]) = 158 or abs(y[t]) = 158)""",
    """x : [-158..158] init 0; y : [-158..158] init 0;
    [] max(x,-x,y,-y)<158 -> 1/4:(x'=x+1) + 1/4:(x'=x-1) + 1/4:(y'=y+1) + 1/4:(y'=y-1);""",
)
COUPONS = (
    """n[0] := 0; new[t] ~ chance(1 - n[t-1] / 100000) for t in 1..inf
    n[t] := n[t-1] + new[t] for t in 1..inf
    stop := min(t for t in 0..inf if n[t] = 100000)""",
    "n : [0..100000] init 0; [] n<100000 -> 1-n/100000:(n'=n+1) + n/100000:true;",
)
QUEUE = (
    """q[0] := 0; up[t] ~ chance(0.5) for t in 1..inf
    q[t] := min(max(q[t-1] + (1 if up[t] else -1), 0), 99999) for t in 1..inf""",
    "q : [0..99999] init 0; [] true -> 0.5:(q'=min(q+1,99999)) + 0.5:(q'=max(q-1,0));",
)
STEPS = 'R=? [F "deadlock"]'
HARMONIC = sum(Decimal(100_000) / k for k in range(1, 100_001))
# A name, the two texts, the two questions, and the answer where a formula gives it
CASES = [
    ("Ruin on 0..6", *walk(6, 3, "0.4"), "P(x[stop] = 6)", "P=? [F x=6]", Fraction(8, 35)),
    (
        "Step 1,000,000 of that",
        *walk(6, 3, "0.4"),
        "P(x[1000000] = 6)",
        "P=? [F<=1000000 x=6]",
        Fraction(8, 35),
    ),
    (
        "Ruin with chance 1e-200",
        *walk(1200, 64, "0.4"),
        "P(x[stop] = 1200)",
        "P=? [F x=1200]",
        ruin(1200, 64, "0.4"),
    ),
    ("Length of a fair walk, 100,000 states", *walk(100_000, 50_000, "0.5"), "E(stop)", STEPS, 50_000**2),
    ("100,000 coupons", *COUPONS, "E(stop)", STEPS, HARMONIC),
    ("Long run of a queue, 100,000 states", *QUEUE, "E(mean(q[t] = 0 for t in 0..inf))", "LRA=? [q=0]", 1e-5),
    ("Leaving a square, 100,000 states", *SQUARE, "E(stop)", STEPS, None),
]


def by_ponder(text, question):
    return ponder.parse(text).ask(question).value


def by_storm(text, question, is_direct):
    from tempfile import NamedTemporaryFile

    import stormpy

    with NamedTemporaryFile("w", suffix=".pm") as file:
        print(f"dtmc module m {text} endmodule rewards true : 1; endrewards", file=file, flush=True)
        program = stormpy.parse_prism_program(file.name)
    formula, environment = stormpy.parse_property(question, program), None
    if is_direct:
        environment = stormpy.Environment()
        environment.solver().set_linear_equation_solver_type(stormpy.environments.EquationSolverType.EIGEN)
    model = stormpy.build_model(program, [formula])
    result = stormpy.model_checking(model, formula, only_initial_states=True, environment=environment)
    return float(result.get_value(model.initial_states[0]))


def second_run(solve, *arguments):
    """The first run loads the libraries and the kernels."""
    for _ in range(2):
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        start, value = process_time(), solve(*arguments)
    return value, process_time() - start


def timed(expected, *job):
    with ProcessPoolExecutor(1) as pool:
        try:
            value, seconds = pool.submit(second_run, *job).result()
        except BrokenProcessPool:
            return f"over {PATIENCE}", ""
    return seconds, f"{value:.9g}" if expected is None else f"{abs(value / float(expected) - 1):.0e}"


def main():
    rows = (
        [
            name,
            *timed(expected, by_ponder, text, question),
            *timed(expected, by_storm, program, formula, False),
            *timed(expected, by_storm, program, formula, True),
        ]
        for name, text, program, question, formula, expected in CASES
    )
    headings = ["Question", "Ponder, s", "Error", "Storm, s", "Error", "Storm direct, s", "Error"]
    print_table(headings, rows, "Processes without end; the error is relative, or else the answer is given")


if __name__ == "__main__":
    main()
