import json
import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import ponder
from ponder.core.model import Table
from tests.analysis.brute import chance, random_network, total, worlds


def situation(seed):
    """A model, a proposition, and findings that leave it uncertain."""
    rng = random.Random(seed)
    model = random_network(rng, zeros=False)
    target, first, second, third = rng.sample(model.spec.visible, 4)
    findings = [f"{first.name} = s1", f"{second.name} = s0 or {third.name} = s1"]
    return model, f"{target.name} = s0", findings


def probability(model, proposition, findings):
    return float(chance(model, worlds(model, ", ".join(findings) or None), proposition))


def entropy(possible, *names):
    weights, whole = Counter(), total(possible)
    for world, weight in possible:
        weights[tuple(world[name] for name in names)] += weight / whole
    return -sum(p * math.log2(p) for p in weights.values())


@pytest.mark.parametrize("seed", range(10))
def test_findings_and_tests_match_brute_force(seed):
    model, conclusion, findings = situation(seed)
    diagnosis = model.diagnose(conclusion, ", ".join(findings))
    assert diagnosis.prior == pytest.approx(probability(model, conclusion, []))
    assert diagnosis.posterior == pytest.approx(probability(model, conclusion, findings))
    for finding, other in (findings, findings[::-1]):
        (impact,) = (impact for impact in diagnosis.findings if impact.finding == finding)
        assert impact.alone == pytest.approx(probability(model, conclusion, [finding]))
        assert impact.without == pytest.approx(probability(model, conclusion, [other]))
        assert impact.expected == pytest.approx(probability(model, finding, [other]))
    possible = worlds(model, ", ".join(findings))
    apart = math.prod(probability(model, finding, []) for finding in findings)
    assert diagnosis.conflict == pytest.approx(math.log2(apart / total(possible)), abs=1e-9)

    target = conclusion.split()[0]
    tests = model.diagnose(target, ", ".join(findings)).tests
    assert len(tests) == len(model.spec.visible) - 2
    for test in tests:
        shared = entropy(possible, target) + entropy(possible, test.variable)
        assert test.bits == pytest.approx(shared - entropy(possible, target, test.variable), abs=1e-9)


def with_entry(model, variable, cell, value):
    table = variable.cpd.probabilities.copy()
    table[cell[:-1]] *= (1 - value) / (1 - table[cell])
    table[cell] = value
    changed = replace(variable, cpd=Table(variable.parents, table))
    variables = tuple(changed if other is variable else other for other in model.spec.variables)
    return ponder.Model(replace(model.spec, variables=variables))


@pytest.mark.parametrize("seed", range(6))
def test_sensitivities_match_changing_each_entry(seed):
    model, conclusion, findings = situation(seed)
    diagnosis = model.diagnose(conclusion, ", ".join(findings), top=None)
    listed = {parameter.parameter: parameter for parameter in diagnosis.parameters}
    for variable in model.spec.variables:
        for cell in np.ndindex(variable.cpd.weights.shape):
            *parents, child = (f"{name} = s{s}" for name, s in zip((*variable.parents, variable.name), cell))
            parameter = listed.pop(f"P({child} | {', '.join(parents)})" if parents else f"P({child})", None)
            p = variable.cpd.probabilities[cell]
            halved, doubled, nudged = (
                with_entry(model, variable, cell, value).ask(conclusion, ", ".join(findings)).value
                for value in (p / (2 - p), 2 * p / (1 + p), p + 1e-7)
            )
            if parameter:
                assert (parameter.at_low, parameter.at_high) == pytest.approx((halved, doubled))
                assert parameter.derivative == pytest.approx((nudged - diagnosis.posterior) / 1e-7, abs=1e-5)
            elif len(variable.states) > 2 or cell[-1] == 0:
                assert halved == pytest.approx(doubled)
    swings = [abs(parameter.at_high - parameter.at_low) for parameter in diagnosis.parameters]
    assert not listed and swings == sorted(swings, reverse=True)


@pytest.mark.parametrize(
    ("source", "parameter", "value"),
    [
        ("a ~ chance(0.3)\nb ~ chance(0.4)\ne ~ noisy_or({a: @, b: 0.7}, leak: 0.1)", "P(e | a alone)", 0.5),
        (
            "a, e ~ table({(true, true): @, (false, true): (1 - @) / 3, (false, false): (1 - @) * 2 / 3})",
            "P(a, e)",
            0.5,
        ),
    ],
)
def test_the_parameters_of_compact_distributions_are_those_written(source, parameter, value):
    diagnosis = ponder.parse(source.replace("@", str(value))).diagnose("a", "e", top=None)
    (found,) = (entry for entry in diagnosis.parameters if entry.parameter == parameter)
    assert found.at_high == pytest.approx(ponder.parse(source.replace("@", "2/3")).ask("a", "e").value)


def test_lamps_that_disagree_are_in_conflict(lamps):
    assert lamps.diagnose("F", "L, not M").conflict == pytest.approx(math.log2(3 / 2))
    assert "Yes:" in str(lamps.diagnose("F", "L, not M")) and "No:" in str(lamps.diagnose("F", "L, M"))


def test_costs_reorder_the_tests(lamps, write, run_ponder):
    assert [test.variable for test in lamps.diagnose("F", costs={"l": 2}).tests] == ["M", "L"]
    model, costs = write("lamps.prob", lamps.spec.source), write("costs.csv", "Variable;Cost\nM;2,5\n")
    for option in (["--cost", "M=2.5"], ["--costs", costs]):
        tests = json.loads(run_ponder("diagnose", model, "F", *option, "--json").out)["tests"]
        assert [(test["variable"], test["cost"]) for test in tests] == [("L", 1), ("M", 2.5)]
    with pytest.raises(ponder.QuestionError, match="above 0"):
        lamps.diagnose("F", costs={"L": 0})


def test_a_certain_conclusion_has_a_report(gate):
    diagnosis = gate.diagnose("C", "A, D")
    assert (diagnosis.posterior, diagnosis.parameters, diagnosis.findings[0].weight) == (1, [], math.inf)
    assert json.dumps(diagnosis.to_json(), allow_nan=False) and "nan" not in diagnosis.html()
    with pytest.raises(ponder.ImpossibleEvidence):
        gate.diagnose("D", "A, not C")


def test_names_stay_text_in_the_page():
    name = "<script>&"
    tables = {
        name: [0.3, 0.7],
        f"seen | {name}": [[0.9, 0.1], [0.2, 0.8]],
        "more | seen": [[1, 0], [0.5, 0.5]],
    }
    page = ponder.Model.from_tables(tables, {name: ["<b>", "</svg>"]}).diagnose(name, "more = 0").html()
    assert "<script>" not in page and "<b>" not in page and page.count("<svg") == page.count("</svg>") == 3


@pytest.mark.parametrize("seed", range(10))
def test_rounding_is_no_effect(seed):
    rng = random.Random(seed)
    a, b, c, d, e = (round(rng.uniform(0.05, 0.95), 3) for _ in range(5))
    model = ponder.parse(f"""
        t ~ chance({a * 10 ** -(2 * seed):.3e})
        s ~ chance({b} if t else {c})
        u[i] ~ chance({d} if s else {e}) for i in 1..3
        v ~ chance({e})
        x ~ beta(2, 3)
        w ~ chance(x * exp(-x))
    """)
    for target in ("t", "not t"):
        report = model.diagnose(target, "s, u[1], u[2], v")
        idle = [(i.shift, i.weight) for i in report.findings if i.finding != "s"]
        assert idle == [(0, 0)] * 3
        assert [i.conflict for i in report.findings if i.finding == "v"] == [0]
        assert [test.bits for test in report.tests] == [0, 0] and not report.unranked
    report = model.diagnose("x > 0.5", "v, w")
    assert [(i.finding, i.shift == 0) for i in report.findings] == [("w", False), ("v", True)]


def test_a_faint_effect_is_kept():
    report = ponder.parse("t ~ chance(0.5)\ns ~ chance(0.5 + 1e-9 if t else 0.5)").diagnose("t", "s")
    assert report.findings[0].shift == pytest.approx(5e-10, rel=1e-5)


def test_variables_with_no_list_of_states_are_ranked():
    from scipy.stats import norm, poisson

    def bits(one, other):
        mixed = 0.3 * one + 0.7 * other
        return sum(p * (f * np.log2(f / mixed)).sum() for p, f in [(0.3, one), (0.7, other)])

    model = ponder.parse("""
        ill ~ chance(0.3)
        heat ~ normal(39 if ill else 37, 1)
        spots ~ poisson(3 if ill else 1)
        height ~ normal(170, 9)
        weight ~ normal(70.001 if ill else 70, 9)
    """)
    report, grid, counts = model.diagnose("ill", costs={"heat": 4}), np.arange(30, 46, 0.01), np.arange(30)
    assert [(test.variable, test.kind) for test in report.tests] == [
        ("spots", "estimate"),
        ("heat", "estimate"),
    ]
    truths = (
        bits(*(poisson.pmf(counts, r) for r in (3, 1))),
        bits(*(norm.pdf(grid, m) / 100 for m in (39, 37))),
    )
    assert [test.bits for test in report.tests] == pytest.approx(truths, abs=0.01)
    assert report.unranked == ["weight"]
    assert "≈ 0.42" in str(report) and "Measuring weight may tell more" in str(report)
    assert "would tell more" in str(model.diagnose("ill", "heat = 38", tests=["heat", "height"]))
