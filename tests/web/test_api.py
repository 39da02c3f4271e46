"""The JSON API, against a running `ponder serve`."""

import base64
import gzip
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest

import ponder
from ponder import limits
from tests.web.running import workbench

LAMP = "fault ~ chance(1/5)\nlamp ~ chance(3/4 if fault else 1/8)\nnoise ~ chance(0.5)\n"
CHAIN = "x[0] ~ chance(0.5)\nx[t] ~ chance(0.7 if x[t-1] else 0.2) for t in 1..200\n"
HEAVY = {"question": "P(x[200] | x[0])", "method": "sample-complete", "samples": 10_000_000}
SQUARE = [[1, 1], [9, 1], [9, 9], [1, 9]]


@contextmanager
def client_of(server):
    with httpx.Client(base_url=server.address + "api/", timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture
def api(server):
    with client_of(server) as client:
        yield client


def opened(api, text):
    """A function that posts an action on the model."""
    model_id = api.post("models", params={"name": "model.prob"}, content=text).json()["id"]
    return lambda action, timeout=120, **body: api.post(
        f"models/{model_id}/{action}", json=body, timeout=timeout
    )


def test_every_example_opens_with_its_bars_and_answers_its_questions(api):
    for name in api.get("start").json()["examples"]:
        model = api.post(f"examples/{name}").json()
        assert model["drawing"].startswith("<svg") and model["text"], name
        marginals = api.post(f"models/{model['id']}/marginals").json()["marginals"]
        barred = {variable["name"] for variable in model["variables"] if variable["states"]}
        assert set(marginals) == barred
        assert all(sum(marginal.values()) == pytest.approx(1) for marginal in marginals.values())
        for question in model["questions"]:
            answer = api.post(f"models/{model['id']}/ask", json={"question": question}).json()
            assert answer["value"] == pytest.approx(ponder.load(name).ask(question).as_json()["value"])


def test_marginals_come_with_the_probability_of_the_evidence(api):
    reply = opened(api, LAMP + "observe noise")("marginals", given=["lamp"]).json()
    assert reply["marginals"]["fault"] == pytest.approx({"true": 0.6, "false": 0.4})
    assert (reply["evidence"], reply["observed"]) == ("0.25", ["lamp", "noise"])


def test_trap_26_a_likelihood_reaches_every_action(api):
    act, given = opened(api, LAMP), "likelihood(lamp, {true: 5, false: 1})"
    assert act("marginals", given=given).json()["marginals"]["fault"]["true"] == pytest.approx(0.4)
    assert act("ask", question="fault", given=given, exact=True).json()["fraction"] == "2/5"
    assert "= 0.4" in act("diagnose", question="fault", given=given).json()["html"]
    assert "40.0%" in act("export", format="svg", given=given).json()["text"]
    assert act("ask", question="fault", givn=given).status_code == 400


def test_a_derivation_comes_checked_and_in_each_format(api):
    answer = opened(api, LAMP)("ask", question="P(fault | lamp)", exact=True, explain=True).json()
    derivation = answer["derivation"]
    assert (answer["fraction"], derivation["verdict"], derivation["ignored"]) == ("3/5", "proved", ["noise"])
    assert ponder.check(ponder.parse(LAMP), derivation["json"]).ok
    assert "3/5" in derivation["markdown"] and "\\begin" in derivation["latex"]


def test_a_long_distribution_keeps_its_likeliest_rows(api):
    act = opened(api, "a ~ uniform(1..400)\nb ~ uniform(1..400)\ntotal := a + b")
    answer = act("ask", question="P(total)").json()
    assert len(answer["value"]) == 799 == len(answer["rows"]) + answer["omitted"]
    assert {"401"} == {"2", "401"} & {row["label"] for row in answer["rows"]}


def test_a_conflict_names_its_findings_and_no_others(api):
    act = opened(api, "a ~ chance(1/4)\nb ~ chance(1/3)\nc := a or b")
    refusal = act("marginals", given=["a = true", "b = false", "c = false"]).json()
    assert refusal["type"] == "ImpossibleEvidence"
    assert (refusal["given"], refusal["variables"]) == (["a = true", "c = false"], ["a", "c"])


def test_errors_have_a_place_and_a_hint(api):
    refusal = opened(api, LAMP)("parse", question="P(fault | lamb)").json()
    assert refusal["place"] == {"line": 1, "column": 11} and "lamp" in refusal["hint"]
    assert api.post("models", content="a ~ chance(0.5)\nb ~ chanse(1)").json()["place"]["line"] == 2


def test_exports_open_again(api):
    act = opened(api, LAMP)
    for format in ("bif", "xdsl", "net", "xmlbif", "prob"):
        packed = gzip.compress(act("export", format=format).json()["text"].encode())
        answer = opened_as(api, f"lamp.{format}.gz", packed)
        assert answer["value"] == pytest.approx(0.6), format
    assert base64.b64decode(act("export", format="png").json()["base64"]).startswith(b"\x89PNG")


def opened_as(api, name, content):
    model_id = api.post("models", params={"name": name}, content=content).json()["id"]
    return api.post(f"models/{model_id}/ask", json={"question": "P(fault | lamp)"}).json()


def test_a_drawn_pond_is_the_model_in_its_text(api):
    rings = [{"points": SQUARE}, {"points": [[5, 5], [9, 5], [9, 9], [5, 9]], "hole": True}]
    answer = api.post("pond", json={"rings": rings, "gold": [3, 3], "explain": True}).json()
    assert (answer["fraction"], answer["derivation"]["verdict"]) == ("5/8", "proved")
    scene = api.post("models", content=answer["text"]).json()["pond"]
    again = api.post("pond", json=scene).json()
    assert (again["question"], again["fraction"]) == (answer["question"], "5/8")


@pytest.mark.parametrize(
    "text, slots",
    [
        ("r := box((0, 0), (1, 1/3)) # mine\nblue ~ uniform(r); gold ~ uniform(r)", ["rock", "question"]),
        (
            "blue ~ uniform(circle((0, 0), 1))\r\ngold ~ uniform(circle((0, 0), 1))\r\n",
            ["rock", "rock", "question"],
        ),
        (
            "P(blue.x > 1/2)\nr := box((0, 0), (1, 1))\nblue ~ uniform(r)\ngold ~ uniform(r)",
            ["question", "rock"],
        ),
        ("blue ~ uniform(box((0, 0), (1, 1)))\ngold ~ uniform(box((0, 0), (2, 2)))", ["question"]),
    ],
)
def test_a_template_makes_a_new_pond_and_keeps_the_rest_of_the_text(api, text, slots):
    template = api.post("models", content=text).json()["pond_template"]
    assert template[1::2] == slots
    filling = {
        "rock": "polygon((0, 0), (1, 0), (0, 1))",
        "question": "P(blue west of gold | blue north of gold)",
    }
    rewritten = "".join(filling.get(piece, piece) for piece in template)
    model = ponder.parse(rewritten)
    assert model.questions == (filling["question"], *ponder.parse(text).questions)
    assert ("# mine" in rewritten) == ("# mine" in text)
    assert {rock.area for rock in model.rocks.values()} == ({0.5} if "rock" in slots else {1, 4})


@pytest.mark.parametrize(
    "path, body",
    [
        ("pond", "{"),
        ("pond", "[]"),
        ("pond", {"rings": []}),
        ("pond", {"text": LAMP}),
        ("pond", {"text": ""}),
        ("pond", {"text": LAMP, "gold": [1, 1]}),
        ("pond", {"rings": [{"points": [[0, 0], [1, 1], [2, 2]]}]}),
        ("pond", {"rings": [{"points": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}),
        ("pond", {"rings": [{"points": [[0, 0], [1e308, 0], [0, 1e-308]]}], "frame": [0, 0, 0, 0]}),
        ("pond", {"rings": [{"points": SQUARE, "hole": True}]}),
        ("pond", {"rings": [{"points": SQUARE}], "gold": [20, 20]}),
        ("pond", {"rings": [{"points": SQUARE}], "method": "guess"}),
        ("models", "\x00\x01"),
        ("ask", {"question": ""}),
        ("ask", {"question": "(" * 10_000}),
        ("ask", {"question": "a" * 30_000}),
        ("ask", {"question": "\ud800"}),
        ("ask", {"question": "fault", "method": "guess"}),
        ("ask", {"question": "fault", "method": "sample-complete", "samples": 10**12}),
        ("marginals", {"given": ["lamp = dim"]}),
        ("marginals", {"given": 3}),
        ("export", {"format": "docx"}),
        ("decide", {}),
        ("dance", {}),
    ],
    ids=lambda part: ascii(part)[:40],
)
def test_bad_requests_are_refused_in_words(api, path, body):
    if path not in ("pond", "models"):
        path = f"models/{api.post('models', content=LAMP).json()['id']}/{path}"
    reply = api.post(path, content=body if isinstance(body, str) else json.dumps(body))
    assert reply.status_code == 400 and reply.json()["error"]


@pytest.mark.parametrize(
    "headers", [{"host": "example.com"}, {"origin": "http://example.com"}, {"origin": "null"}]
)
def test_other_hosts_and_origins_are_refused(api, headers):
    assert api.get("start", headers=headers).status_code == 403
    assert api.post("models", content=LAMP, headers=headers).status_code == 403


def test_it_listens_on_loopback_alone(server):
    listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


def test_no_path_that_a_request_names_is_read(api, server, tmp_path):
    secret = tmp_path / "secret.prob"
    secret.write_text("secret ~ chance(0.5)")
    upwards = "..%2F" * 12 + str(secret).replace("/", "%2F")
    replies = [
        api.post("models", params={"name": str(secret)}, content=""),
        api.post("models", content=str(secret)),
        api.post(f"examples/{upwards}"),
        api.get(f"models/{upwards}"),
        api.get(server.address + upwards),
    ]
    assert not any("chance" in reply.text or '"secret"' in reply.text for reply in replies)


def test_uploads_are_limited(api):
    chunks = (bytes(2**20) for _ in range(limits.MAX_UPLOAD_BYTES // 2**20 + 1))
    assert api.post("models", content=chunks).status_code == 413
    assert api.post("pond", content=bytes(limits.MAX_JSON_BYTES + 1)).json()["type"] == "TooLarge"


def workers_of(server):
    return [child for child in psutil.Process(server.pid).children() if "spawn_main" in str(child.cmdline())]


def test_a_heavy_query_holds_up_no_other_and_ends_when_it_is_abandoned():
    with workbench() as server, client_of(server) as api, ThreadPoolExecutor(1) as thread:
        server.wait_until_warm()
        chain = opened(api, CHAIN)
        worker = min(workers_of(server), key=psutil.Process.create_time)
        with client_of(server) as impatient:
            heavy = thread.submit(opened(impatient, CHAIN), "ask", timeout=2, **HEAVY)
            while len(workers_of(server)) < 2 and not heavy.done():  # a spare starts once it is at work
                time.sleep(0.05)
            assert opened(api, LAMP)("ask", question="fault").json()["value"] == pytest.approx(0.2)
            assert isinstance(heavy.exception(), httpx.ReadTimeout)
        worker.wait(timeout=20)
        assert chain("ask", question="x[1]").json()["value"] == pytest.approx(0.45)
        survivors = workers_of(server)
    assert not psutil.wait_procs(survivors, timeout=20)[1]


def test_an_example_is_served_and_a_query_stops_at_the_time_limit():
    with workbench("dentist", "--time-limit", 2) as server, client_of(server) as api:
        served = api.get("start").json()["model"]["id"]
        assert api.post(f"models/{served}/ask", json={"question": "cavity"}).json()["shown"] == "0.2"
        server.wait_until_warm()
        refusal = opened(api, CHAIN)("ask", **HEAVY).json()
        assert refusal["type"] == "TooLarge" and "2 seconds" in refusal["error"]
        assert opened(api, LAMP)("ask", question="fault").status_code == 200


@pytest.mark.parametrize("is_busy", [False, True])
def test_ctrl_c_stops_the_server_without_a_traceback(is_busy):
    command = [sys.executable, "-m", "ponder", "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, start_new_session=True, **pipes) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        address = process.stdout.readline().split()[-1]
        with httpx.Client(base_url=address + "api/", timeout=120, trust_env=False) as api:
            api.get("start")  # the first worker is now in its imports
            if is_busy:
                thread.submit(opened(api, CHAIN), "ask", **HEAVY)
            time.sleep(0.1)
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]


@pytest.mark.parametrize(
    "options, words",
    [(["nosuch.bif"], "no file"), (["--time-limit", "0"], "above 0"), (["--port", "70000"], "cannot listen")],
)
def test_serve_refuses_bad_options(run_ponder, options, words):
    outcome = run_ponder("serve", *options)
    assert outcome.status == 2 and words in outcome.err


def test_serve_says_when_its_port_is_taken(run_ponder, server):
    outcome = run_ponder("serve", "--port", server.port)
    assert outcome.status == 2 and "--port" in outcome.err
