import json
import os
import signal
from contextlib import contextmanager

import pytest

from ponder import study
from ponder.errors import DataError
from ponder.runtime.progress import showing_progress


def test_figure_4_has_no_symmetry_effect_for_samplers_and_one_for_the_toolbox(standard):
    def distances(model):
        return list(study.simulate(standard, model, experiments=60).mean_distance.values())

    assert distances("complete:m=8") == pytest.approx([13.67] * 3, abs=0.4)
    assert distances("partial:m=3") == pytest.approx([13.6] * 3, abs=1.2)
    assert distances("toolbox:m=6,single=0.2,double=0.5") == pytest.approx([15.63, 12.5, 7.81], abs=0.4)


def test_a_seed_fixes_the_result(small):
    first, again, other = (study.simulate(small, "partial", experiments=3, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.mean_distance != other.mean_distance


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(small):
    distributed = pytest.importorskip("distributed")
    simulating = {"model": "partial:m=1+toolbox", "experiments": 17, "people": 2000, "seed": 5}
    planning = {
        "sizes": [5],
        "experiments": 9,
        "people_per_strategy": 8,
        "strategies": ["complete", "partial"],
    }
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        doomed = [min(client.run(os.getpid).values())]

        @contextmanager
        def killing_after_the_first_piece(label, total):
            yield lambda done: doomed and os.kill(doomed.pop(), signal.SIGKILL)

        with showing_progress(killing_after_the_first_piece):
            shared = study.simulate(small, client=client, **simulating)
        assert not doomed
        assert shared == study.simulate(small, **simulating)
        assert study.power(small, client=cluster.scheduler_address, **planning) == study.power(
            small, **planning
        )


def test_the_command_writes_labelled_figures(small, run_ponder, tmp_path):
    pytest.importorskip("matplotlib")
    result = json.loads(
        run_ponder("study", "simulate", small.folder, "--experiments", 5, "-o", tmp_path, "--json").out
    )
    assert result["simulated"]
    assert [model["model"] for model in result["models"]] == ["complete:m=8", "partial:m=3"]
    assert result["distance_by_samples"]["complete"]["double"][4] == pytest.approx(18.75)
    for number in (4, 5):
        assert "SIMULATED DATA" in (tmp_path / f"figure-{number}.svg").read_text()


@pytest.mark.parametrize(
    "options",
    [
        ["simulate", "--people", "0"],
        ["simulate", "--experiments", "999999999999"],
        ["simulate", "--seed", "-1"],
        ["simulate", "--rounding", "7"],
        ["simulate", "--trials", "unwritten.csv"],
        ["power", "--people", "1"],
        ["power", "--alpha", "nan"],
        ["power", "--strategies", "guess"],
        ["export"],
    ],
)
def test_bad_options_get_a_message(small, run_ponder, options):
    result = run_ponder("study", options[0], small.folder, *options[1:])
    assert (result.status, result.out) == (2, "")
    assert result.err and "Traceback" not in result.err


def test_simulated_trials_never_replace_real_ones(small, tmp_path):
    path, trials = tmp_path / "trials.csv", study.simulate_trials(small, "guess", people=2)
    trials.save(path)
    trials.save(path)
    assert study.read_trials(small, path).simulated
    real = path.read_text().replace("simulated", "real")
    path.write_text(real)
    with pytest.raises(DataError, match="does not hold simulated trials"):
        trials.save(path)
    assert path.read_text() == real
