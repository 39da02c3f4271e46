"""Public files in seven formats, against their recorded answers."""

import json

import pytest

import ponder
from ponder import formats
from tests.formats.comparing import extras, saved_and_read, tables

FOLDERS = ["bif", "xmlbif", "net", "xdsl", "dne", "dsc", "uai"]


def cases(shared, folder):
    lines = map(json.loads, (shared / "formats/expected.jsonl").read_text().splitlines())
    found = [
        (shared / "formats" / line["file"], line) for line in lines if line["file"].startswith(f"{folder}/")
    ]
    assert found
    return found


def check_marginals(model, expected, given, line):
    marginals = model.marginals(given=given)
    for name, distribution in expected.items():
        assert marginals[name] == pytest.approx(distribution, abs=line.get("tolerance", 1e-5)), (
            line["file"],
            name,
        )


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_file_gives_its_answers_or_is_refused(shared, folder):
    for path, line in cases(shared, folder):
        if line.get("refuse") == "dynamic network":  # see test_dynamic_xdsl.py
            continue
        if "refuse" in line:
            with pytest.raises(ponder.ModelError):
                ponder.load(path).marginals()
            continue
        model = ponder.load(path)
        if "marginals" in line:
            check_marginals(model, line["marginals"], None, line)
        if "posteriors" in line:
            check_marginals(model, line["posteriors"], line["evidence"], line)
        if path.with_suffix(".uai.evid").exists():
            findings = model.premise(path.with_suffix(".uai.evid")).findings
            assert {finding.name: finding.states[0] for finding in findings} == line.get("evidence", {})


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_file_survives_every_format_that_can_hold_it(shared, folder):
    for path, line in cases(shared, folder):
        if "refuse" in line or path.stat().st_size > 25_000:
            continue
        spec = formats.read(path)
        for format in formats.writable():
            try:
                again = saved_and_read(spec, format)
            except ponder.ModelError as error:
                assert "cannot hold" in error.message and (spec.utilities or spec.potentials), (path, format)
            else:
                assert (tables(again), extras(again)) == (tables(spec), extras(spec)), (path, format)


def test_the_benchmark_networks_load(shared):
    paths = [*(shared / "networks").glob("*.bif.gz"), *(shared / "uai").glob("*.uai.gz")]
    sizes = {path.name.partition(".")[0]: len(formats.read(path).variables) for path in paths}
    assert (sizes["alarm"], sizes["munin"], sizes["link"], sizes["Grids_11"]) == (37, 1041, 724, 100)
