"""No job replaces a file that it reads."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ponder

FILES = {
    "m.prob": "a ~ chance(0.3)\nb ~ chance(0.9 if a else 0.2)\n",
    "d.prob": "a ~ chance(0.3)\nchoose c in {0, 1}\nmaximize c * a\n",
    "c.csv": "a,b\ntrue,true\nfalse,true\n",
    "e.csv": "b\ntrue\n",
    "e.net": "b\n",
    "costs.csv": "variable,cost\nb,2\n",
    "rock.svg": '<svg xmlns="http://www.w3.org/2000/svg"><rect width="4" height="2"/></svg>',
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def linked(make):
    def spell(name):
        make(name, f"link-{name}")
        return f"link-{name}"

    return spell


def through_a_folder(name):
    os.symlink(".", "here")
    return f"here/{name}"


SPELLINGS = [
    str,
    os.path.abspath,
    "absent/../{}".format,
    linked(os.symlink),
    linked(os.link),
    through_a_folder,
]


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("score m.prob c.csv a -o", "c.csv"),
        ("score m.prob c.csv a -o", "m.prob"),
        ("sample m.prob -o", "m.prob"),
        ("sample m.prob --evidence e.csv -o", "e.csv"),
        ("likeliest m.prob --html", "m.prob"),
        ("decide d.prob --html", "d.prob"),
        ("diagnose m.prob a --costs costs.csv --html", "costs.csv"),
        ("draw rock.svg -o", "rock.svg"),
        ("learn m.prob c.csv -o new.prob --html", "c.csv"),
        ("learn m.prob c.csv -o new.prob --html", "m.prob"),
        ("learn m.prob c.csv --evidence e.net -o", "e.net"),
    ],
)
def test_no_command_replaces_an_input(run_ponder, command, victim, spell):
    outcome = run_ponder(*command.split(), spell(victim))
    assert outcome.status == 2
    assert "would replace an input" in outcome.err
    assert {name: Path(name).read_text() for name in FILES} == FILES


def test_a_model_may_be_rewritten_in_place_and_an_output_written_again(run_ponder):
    assert run_ponder("learn", "m.prob", "c.csv", "--prior", "0", "-o", "m.prob").status == 0
    assert run_ponder("convert", "m.prob", "./m.prob").status == 0
    assert ponder.load("m.prob").ask("a") == 0.5
    assert [run_ponder("sample", "m.prob", "-o", "c.csv").status for _ in range(2)] == [0, 0]


def test_one_output_does_not_replace_another(run_ponder):
    assert "another output" in run_ponder("learn", "m.prob", "c.csv", "-o", "n.prob", "--html", "n.prob").err
    assert ponder.load("n.prob").variables == ("a", "b")


def test_scoring_from_python_spares_the_cases_and_the_model():
    pandas = pytest.importorskip("pandas")
    pandas.read_csv("c.csv").to_parquet("c.parquet")
    model = ponder.load("m.prob")
    for cases, out in [("c.csv", Path("c.csv").resolve()), ("c.parquet", "c.parquet"), ("c.csv", "m.prob")]:
        before = Path(out).read_bytes()
        with pytest.raises(ponder.DataError, match="would replace an input"):
            model.score_file(cases, out, "a")
        assert Path(out).read_bytes() == before
    assert model.score_file("c.parquet", "c.csv", "a").rows == 2


def test_a_pipe_is_written_to_and_a_folder_refused(run_ponder):
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        heard = pool.submit(Path("pipe").read_text)
        assert run_ponder("sample", "m.prob", "-n", 2, "-o", "pipe").status == 0
    assert len(heard.result().splitlines()) == 3
    assert Path("pipe").is_fifo()
    os.mkdir("folder")
    assert "folder: This is a folder" in run_ponder("sample", "m.prob", "-o", "folder").err


def test_the_analysis_of_a_study_spares_its_trials(run_ponder):
    shutil.copytree(Path(__file__).parent / "study/version-1", "study")
    os.mkdir("out")
    simulate = ["study", "simulate", "study", "--model", "guess", "--people", 3, "--trials"]
    assert [run_ponder(*simulate, "out/strategies.csv").status for _ in range(2)] == [0, 0]
    before = Path("out/strategies.csv").read_bytes()
    outcome = run_ponder("study", "fit", "study", "out/strategies.csv", "--keep-all", "-o", "out")
    assert "would replace an input" in outcome.err
    assert Path("out/strategies.csv").read_bytes() == before
    assert "would replace an input" in run_ponder(*simulate, "study/responses.sqlite").err
