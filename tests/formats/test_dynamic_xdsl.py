"""GeNIe's dynamic networks, against an unrolling that shares no code with the reader."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import ponder

STATES = '<state id="on"/><state id="off"/>'


def rows(parents, seed):
    chances = np.random.default_rng(seed).integers(5, 96, 2**parents)
    return "<probabilities>" + " ".join(f"{p / 100} {(100 - p) / 100}" for p in chances) + "</probabilities>"


def network(terminal=True):
    end = f'<cpt id="End" dynamic="terminal">{STATES}<parents>A Kind</parents>{rows(2, 5)}</cpt>'
    return f"""<smile version="1.0" id="N"><nodes>
    <cpt id="Kind">{STATES}{rows(0, 1)}</cpt>
    <cpt id="Seed" dynamic="anchor">{STATES}{rows(0, 2)}</cpt>
    <cpt id="A" dynamic="plate">{STATES}<parents>Seed Kind</parents>{rows(2, 3)}</cpt>
    <deterministic id="in" dynamic="plate">{STATES}<parents>A</parents>
      <resultingstates>off on</resultingstates></deterministic>
    <noisymax id="T" dynamic="plate">{STATES}<parents>in</parents><strengths>0 1</strengths>
      <parameters>0.7 0.3 0 1 0.1 0.9</parameters></noisymax>
    {end * terminal}</nodes><dynamic numslices="4">
    <cpt id="A" order="2"><parents>T</parents>{rows(3, 4)}</cpt>
    <cpt id="A" order="1"><parents>A</parents>{rows(2, 6)}</cpt>
    <deterministic id="in" order="1"><parents>T</parents>
      <resultingstates>on off on on</resultingstates></deterministic>
    <noisymax id="T" order="3"><parents>A</parents><strengths>0 1 1 0</strengths>
      <parameters>0.6 0.4 0 1 0.3 0.7 0 1 0.2 0.8</parameters></noisymax>
    </dynamic></smile>"""


def unrolled(xml, slices):
    """The same file with a node for each slice, which the reader of static networks takes."""
    root, nodes = ElementTree.fromstring(xml), []
    place = {node.get("id"): node.get("dynamic") for node in root.find("nodes")}

    def name(word, step):
        return f"{word}_{step}" if place[word] == "plate" else word

    for node in root.find("nodes"):
        word = node.get("id")
        later = sorted((int(e.get("order")), e) for e in root.find("dynamic") if e.get("id") == word)
        for step in range(slices) if place[word] == "plate" else [slices - 1]:
            reached = [(0, node), *(pair for pair in later if pair[0] <= step)]
            parents = [
                name(parent, step - lag)
                for lag, element in reached
                for parent in element.findtext("parents", "").split()
                if not (step and place[word] == "plate" and place[parent] == "anchor")
            ]
            inside = [*node.iter("state"), *(e for e in reached[-1][1] if e.tag not in ("state", "parents"))]
            text = "".join(ElementTree.tostring(e, "unicode") for e in inside)
            text = f"<parents>{' '.join(parents)}</parents>{text}"
            nodes.append(f'<{node.tag} id="{name(word, step)}">{text}</{node.tag}>')
    return read(f'<smile id="N"><nodes>{"".join(nodes)}</nodes></smile>')


def read(xml, **options):
    return ponder.Model.from_bytes(xml.encode(), "n.xdsl", **options)


def check(model, peer, given, peer_given):
    for variable in peer.spec.variables:
        word, _, step = variable.name.rpartition("_")
        name = f"`{word}`[{step}]" if step.isdecimal() else variable.name
        state = variable.states[0]
        expected = peer.ask(f'P(`{variable.name}` = "{state}" | {peer_given})').value
        assert model.ask(f'P({name} = "{state}" | {given})').value == pytest.approx(expected, abs=1e-12), name


@pytest.mark.parametrize("terminal, slices", [(True, 4), (False, 6)])
def test_every_kind_of_node_and_arc(terminal, slices):
    model, peer = read(network(terminal)), unrolled(network(terminal), slices)
    assert (model.spec.process is None) == terminal
    check(ponder.parse(model.to_text("prob")), peer, "T[3] = on, A[1] = off", "T_3 = on, A_1 = off")
    followed = model.follow({"T": ["on", "off", "on"]}, "A")
    expected = peer.ask("P(A_3 = on | T_1 = on, T_2 = off, T_3 = on)").value
    assert followed["P(A=on)"][-1] == pytest.approx(expected)


def test_a_state_may_be_called_t():
    model = read(re.sub(r"\bon\b", "t", network()))
    assert model.ask('P(A[3] = "t")').value == pytest.approx(read(network()).ask("P(A[3] = on)").value)


def test_the_latch(shared):
    path = shared / "formats/xdsl/dynamic_rs_latch.xdsl"
    model = ponder.load(path)
    check(model, unrolled(path.read_text(), 12), "NOR1[4], not S[7]", "NOR1_4, not S_7")
    belief = model.track().step({"R": False, "S": True}).step({"R": False, "S": False})
    assert belief.posterior("NOR1")["True"] == 1
    learnt = model.learn({"R": [True, False, False, False], "S": [False] * 4}, only="R", prior=0)
    assert learnt.ask("P(R[500])").value == pytest.approx(0.25, abs=1e-5)
    with pytest.raises(ponder.ModelError, match="inf"):
        model.to_text("xdsl")
    assert len(ponder.load(path, slices=3).marginals()) == 12


def test_the_influence_diagram_has_the_tables_that_genie_unrolled(shared, tmp_path):
    model = ponder.load(shared / "formats/xdsl/id_dynamic_noisymax.xdsl")
    peer = ponder.load(shared / "formats/xdsl/unrolled_noisymax_mau.xdsl")
    for word, step in itertools.product(["Guasto", "Accuratezza", "Tempo", "Posizione"], range(5)):
        ours, theirs = model.spec[f"{word}[{step}]"], peer.spec[f"{word}_{step}" if step else word]
        names = [name.replace("[0]", "").replace("[", "_").rstrip("]") for name in ours.parents]
        assert tuple(names) == theirs.parents
        tables = [v.cpd.expanded() if hasattr(v.cpd, "leak") else v.cpd.probabilities for v in (ours, theirs)]
        assert tables[0] == pytest.approx(tables[1])
    assert len(model.spec.utilities) == len(peer.spec.utilities) == 5
    notices = " ".join(model.save(tmp_path / "flat.xdsl"))
    assert "loops" in notices and "positions" in notices
    flat = ponder.load(tmp_path / "flat.xdsl")
    assert flat.decide().expected_utility == pytest.approx(model.decide().expected_utility)


def test_slices_may_be_numbered_like_rows(shared):
    path = shared / "formats/xdsl/id_dynamic_noisymax.xdsl"
    model, rows = ponder.load(path, first=1), {"Azione": ["Left", "Stay"], "Guasto": ["No", "Si"]}
    expected = ponder.load(path).ask("P(Tempo[1] = Umido | Guasto[0] = No, Guasto[1] = Si)").value
    assert model.follow(rows, "Tempo")["P(Tempo=Umido)"][1] == pytest.approx(expected)
    learnt = model.learn({"Tempo": ["Umido", "Umido", "Secco"]}, only="Tempo", prior=0)
    assert learnt.ask("P(Tempo[2] = Umido)").value == 0.5 and len(learnt.spec.utilities) == 5


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('order="2"', 'order="0"', "the order of the temporal arcs into A must be a whole number"),
        ('order="2"', 'order="1"', "A has two definitions of order 1"),
        (
            '"A" order="2"',
            '"Kind" order="2"',
            "Kind has temporal arcs, but is not a node in the temporal plate",
        ),
        ('order="2"><parents>T', 'order="2"><parents>Kind', "Kind, a temporal parent of A, is not in"),
        (
            'order="2"><parents>T',
            'order="2"><parents>T in',
            r"the table of A\[t\] has 16 numbers, but needs 32",
        ),
        ('"A" order="1"', '"A" order="5"', "no table for the slices that its anchor Seed does not reach"),
        (' dynamic="terminal"', "", "the contemporal node End cannot have the plate node A as a parent"),
        ('"anchor"', '"other"', "Seed is of the temporal type other"),
        (' numslices="4"', "", "the number of slices, which End needs"),
        ('numslices="4"', 'numslices="99999999"', "expands to more than|more than"),
        ("<parents>Seed Kind", "<parents>Seed T", "depend|cycle"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(old, new, message):
    with pytest.raises(ponder.PonderError, match=message):
        read(network().replace(old, new))
