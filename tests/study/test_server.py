import csv
import json
import re
import secrets
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from ponder import limits, study
from ponder.errors import DataError
from ponder.study.design.ponds import PAIRS
from ponder.study.store import PlannedTrial, Recruitment, ResponseStore

TestClient = pytest.importorskip("fastapi.testclient").TestClient
RIGHT = [1, 2, 0]


@contextmanager
def serving(folder):
    from ponder.study.server.app import create_app

    with (
        closing(ResponseStore(folder / "responses.sqlite")) as store,
        TestClient(create_app(study.load(folder), store, {})) as client,
    ):
        yield client


@pytest.fixture
def client(folder):
    with serving(folder) as client:
        yield client


class Person:
    def __init__(self, client):
        self.client = client
        self.headers = {"authorization": f"Bearer {secrets.token_hex(24)}"}

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", json=body, headers=self.headers)

    def state(self):
        return self.client.get("/api/state", headers=self.headers).json()

    def begin(self, **ids):
        self.post("consent", **ids).raise_for_status()
        self.plan = self.post("comprehension", attempt=1, choices=RIGHT).json()["remaining"]
        return self

    def rate(self, number, response=50):
        return self.post("responses", number=number, response=response, milliseconds=900)

    def finish(self):
        for trial in self.plan:
            self.rate(trial["number"], trial["number"] if trial["number"] <= 24 else 0).raise_for_status()
        return self


def exported(folder, **options):
    study.export(folder, folder / "trials.csv", **options)
    with open(folder / "trials.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_the_plan_is_the_papers(client, folder):
    people = [Person(client).begin().finish() for _ in range(2)]
    rows = exported(folder)
    first, second = rows[:26], rows[26:]
    assert Counter(row["category"] for row in first[:24]) == {"none": 6, "single": 6, "double": 7, "non50": 5}
    assert len({row["pond"] for row in first}) == 26
    assert [row["pond"] for row in first] != [row["pond"] for row in second]
    assert [(row["pond"], row["premise"], row["conclusion"]) for row in first[24:]] == [
        ("catch-1", "east", "west"),
        ("catch-2", "north", "south"),
    ]
    pictures = {pond.name: pond.svg() for pond in study.load(folder).ponds}
    for row, shown in zip(first, people[0].plan, strict=True):
        assert (pictures[row["pond"]], row["premise"], row["conclusion"]) == (
            shown["svg"],
            shown["premise"],
            shown["conclusion"],
        )
    plans = [Person(client).begin().plan[:24] for _ in range(10)]
    assert {(trial["premise"], trial["conclusion"]) for plan in plans for trial in plan} == set(PAIRS)


def test_no_pond_is_shown_or_rated_until_every_answer_is_right(client, folder):
    person = Person(client)
    assert person.post("consent").json() == {"passed": False, "attempts": 0}
    assert person.rate(1).status_code == 409
    for attempt, choices in [(1, [1, 2, 1]), (1, [1, 2, 1]), (2, [1, 2])]:
        assert person.post("comprehension", attempt=attempt, choices=choices).json() == {
            "passed": False,
            "attempts": attempt,
        }
    assert person.post("comprehension", attempt=3, choices=RIGHT).json()["passed"]
    assert person.post("comprehension", attempt=4, choices=[0, 0, 0]).json()["passed"]
    person.rate(1)
    assert exported(folder)[0]["comprehension_attempts"] == "3"


def test_a_resend_is_no_duplicate_and_the_first_response_stands(client, folder):
    person = Person(client).begin(recruitment_id="abc")
    assert person.post("consent", recruitment_id="abc").json()["remaining"] == person.plan
    assert [person.rate(1, response).status_code for response in (0, 0, 70)] == [200, 200, 409]
    assert [person.rate(number).status_code for number in (3, 27)] == [409, 409]
    assert person.state()["remaining"] == person.plan[1:]
    assert [row["response"] for row in exported(folder)] == ["0"]


def test_a_browser_learns_no_answer_and_no_completion_address_early(folder):
    (folder / "study.toml").write_text('[recruitment]\ncompletion_url = "https://example.org/done?cc=SECRET"')
    with serving(folder) as client:
        person = Person(client).begin()
        page = client.get("/").text
        assert "SECRET" not in page and '"answer"' not in page
        for word in ("SECRET", "none-", "single", "double", "non50", "catch", "POLYGON"):
            assert word not in json.dumps(person.state())
        assert person.finish().state()["completion_url"].endswith("SECRET")


@pytest.mark.parametrize(
    "path", ["study.toml", "responses.sqlite", "ponds/none-1.wkt", "static/%2e%2e/schema.sql", "docs"]
)
def test_the_folder_is_not_served(client, path):
    assert client.get(f"/{path}").status_code == 404


def test_nobody_writes_as_someone_else(client, folder):
    Person(client).begin(recruitment_id="ann", session_id="s")
    other = Person(client)
    assert other.post("consent", recruitment_id="ann", session_id="s").status_code == 409
    assert other.rate(1).status_code == 401
    other.begin(recruitment_id="other")
    assert other.post("responses", number=1, response=5, milliseconds=1, participant=1).status_code == 422
    assert other.post("consent", recruitment_id="ann").status_code == 200
    other.rate(1)
    assert [row["participant"] for row in exported(folder, ids=True)] == ["other"]
    assert client.get("/api/state").status_code == 401
    assert other.headers["authorization"][7:].encode() not in (folder / "responses.sqlite").read_bytes()


def test_malformed_requests_are_refused_and_store_nothing(client, folder):
    person = Person(client).begin()
    for response in (-1, 101, 50.5, "50", None, True, [50], 10**400):
        assert person.rate(1, response).status_code == 422
    headers = person.headers | {"content-type": "application/json"}
    for body in (b"", b"{", b"[" * 4000, b"\xff\xfe\x00", b'{"response": NaN}', b'{"\\ud800": 1}'):
        assert client.post("/api/responses", content=body, headers=headers).status_code in (400, 422)
    for name in (b'"\\ud800"', b'"a\\nb"', b'""', b'"' + b"x" * 129 + b'"'):
        assert (
            client.post("/api/consent", content=b'{"recruitment_id": %s}' % name, headers=headers).status_code
            == 422
        )
    for body in (b" " * 5000, iter([b" " * 3000] * 2)):
        assert client.post("/api/responses", content=body, headers=headers).status_code == 413
    assert exported(folder) == []


def test_rates_are_limited_for_each_caller(folder, monkeypatch):
    for name in ("PARTICIPANT_RATE", "SIGN_UP_RATE", "VISITOR_RATE"):
        monkeypatch.setattr(limits, name, limits.Rate(6, 0))
    with serving(folder) as client:
        eager, calm = Person(client).begin(), Person(client).begin()
        assert [eager.rate(1).status_code for _ in range(6)][-1] == 429
        assert [Person(client).post("consent").status_code for _ in range(5)] == [200] * 4 + [429]
        assert [client.get("/api/state").status_code for _ in range(7)] == [401] * 6 + [429]
        assert client.get("/").status_code == 429
        assert calm.rate(1).status_code == 200


def test_recruitment_rules(folder):
    (folder / "study.toml").write_text("[recruitment]\nrequire_id = true\nmax_participants = 1")
    with serving(folder) as client:
        assert "link" in Person(client).post("consent").json()["error"]
        Person(client).begin(recruitment_id="a")
        assert "full" in Person(client).post("consent", recruitment_id="b").json()["error"]


def test_a_response_that_cannot_be_stored_is_not_acknowledged(folder, monkeypatch):
    monkeypatch.setattr("ponder.study.store._BUSY_SECONDS", 0)
    with serving(folder) as client, closing(sqlite3.connect(folder / "responses.sqlite")) as reader:
        person = Person(client).begin()
        reader.executescript("BEGIN; SELECT * FROM trials")
        assert person.rate(1, 10).status_code == 503
        reader.rollback()
        assert len(person.state()["remaining"]) == 26
        assert person.rate(1, 10).status_code == 200


def test_export_replaces_ids_unless_asked_and_keeps_them_text(client, folder):
    Person(client).begin(recruitment_id="=1+1", study_id="STUDY7", session_id="SESSION9").finish()
    assert {row["participant"] for row in exported(folder)} == {"p0001"}
    assert not any(word in (folder / "trials.csv").read_text() for word in ("1+1", "STUDY7", "SESSION9"))
    row = exported(folder, ids=True)[0]
    assert (row["participant"], row["study_id"], row["session_id"]) == ("'=1+1", "STUDY7", "SESSION9")
    assert study.read_trials(study.load(folder), folder / "trials.csv").people == ("=1+1",)


def test_export_spares_the_study(client, folder):
    for name in ("responses.sqlite", "study.toml", "ponds/none-1.wkt"):
        before = (folder / name).read_bytes()
        with pytest.raises(DataError, match="would replace an input"):
            study.export(folder, folder / name)
        assert (folder / name).read_bytes() == before
    with pytest.raises(DataError, match="own ponds"):
        study.export(folder, ponds=folder / "ponds")


def test_export_replaces_no_fuller_export(folder):
    with serving(folder) as client:
        Person(client).begin(study_id="STUDY7").finish()
        assert len(exported(folder)) == 26
        Person(client).begin().finish()
    assert len(exported(folder)) == len(exported(folder, ids=True)) == 52
    before = (folder / "trials.csv").read_bytes()
    with pytest.raises(DataError, match="holds the columns study_id, answered_at, consented_at"):
        exported(folder)
    (folder / "responses.sqlite").unlink()
    with serving(folder) as client:
        with pytest.raises(DataError, match="holds 52 responses"):
            exported(folder, ids=True)
        for _ in range(3):
            person = Person(client).begin()
            for trial in person.plan:
                person.rate(trial["number"], 99)
    with pytest.raises(DataError, match="holds 52 responses"):
        exported(folder, ids=True)
    assert (folder / "trials.csv").read_bytes() == before


def test_a_swapped_pond_is_kept_and_analysed_as_it_was_shown(folder):
    with serving(folder) as client:
        Person(client).begin().finish()
        early = Person(client).begin()
    (folder / "ponds/non50-3.wkt").write_text("POLYGON ((0 0, 12 0, 12 12, 0 0))")
    with serving(folder) as client:
        early.client = client
        assert early.state()["remaining"] == early.plan
        Person(client).begin().finish()
    exported(folder, ponds=folder / "shown")
    result = study.analyze(study.load(folder), folder / "trials.csv")
    assert [round(pond.norm) for pond in result.ponds if pond.pond.startswith("non50-3")] == [67, 33]
    assert len(list(folder.glob("shown/non50-3.*.wkt"))) == 2
    (folder / "responses.sqlite").unlink()
    assert study.analyze(study.load(folder), folder / "trials.csv") == result
    (folder / "trials.csv").write_text((folder / "trials.csv").read_text().replace("POLYGON", "POLY"))
    with pytest.raises(DataError, match=r"line \d+.*the rock of non50-3 cannot be read"):
        study.analyze(study.load(folder), folder / "trials.csv")
    (folder / "trials.csv").write_text((folder / "trials.csv").read_text().replace(",rock", ",other"))
    with pytest.raises(DataError, match=r"non50-3 had the shape .* its file now holds another"):
        study.analyze(study.load(folder), folder / "trials.csv")


def test_a_long_rock_is_exported_once(folder):
    edge = ", ".join(f"{x} {x % 2}" for x in range(200))
    (folder / "ponds/catch-1.wkt").write_text(f"POLYGON (({edge}, 0 200, 0 0))")
    with serving(folder) as client:
        for _ in range(2):
            Person(client).begin().finish()
    assert [bool(row["rock"]) for row in exported(folder) if row["pond"] == "catch-1"] == [True, False]
    for name in ("responses.sqlite", "ponds/catch-1.wkt"):
        (folder / name).unlink()
    assert study.analyze(study.load(folder), folder / "trials.csv").kept == 2


def test_each_person_is_judged_on_the_catch_trials_that_they_were_given(folder):
    for catches in (1, 3, 2):
        for path in folder.glob("ponds/catch-*"):
            path.unlink()
        for number in range(catches):
            (folder / f"ponds/catch-{number}.wkt").write_text(f"POLYGON ((0 0, 5 0, {catches} 4, 0 0))")
        with serving(folder) as client:
            Person(client).begin(recruitment_id=f"finished {catches}").finish()
            quitter = Person(client).begin(recruitment_id=f"quit {catches}")
            quitter.plan.pop()
            quitter.finish()
    exported(folder, ids=True)
    (folder / "responses.sqlite").unlink()
    for path in sorted(folder.glob("ponds/catch-*")):
        result = study.analyze(study.load(folder), folder / "trials.csv")
        assert result.exclusions == {f"quit {catches}": "missed a catch trial" for catches in (1, 2, 3)}
        path.unlink()


@pytest.mark.parametrize("again", ["Anna ß", "ANNA SS", " anna ß "])
def test_an_id_is_one_person_however_it_is_typed(client, again):
    Person(client).begin(recruitment_id="anna ß")
    assert Person(client).post("consent", recruitment_id=again).status_code == 409


def test_a_version_1_study_opens(version_1):
    before = (version_1 / "responses.sqlite").read_bytes()
    rows = exported(version_1, ids=True)
    assert [(row["pond"], row["response"]) for row in rows] == [
        ("non50-1", "30"),
        ("double-1", "50"),
        ("catch-1", "0"),
    ]
    assert (rows[0]["consented_at"], rows[0]["catch_trials"]) == ("2027-01-02T04:26:11Z", "1")
    assert study.analyze(study.load(version_1), version_1 / "trials.csv").mean_distance == {"double": 0}
    assert (version_1 / "responses.sqlite").read_bytes() == before
    with serving(version_1) as client:
        assert len(Person(client).begin().plan) == 3
        assert Person(client).post("consent", recruitment_id="Sample").status_code == 409
    assert exported(version_1, ids=True) == rows


def test_two_people_whom_version_1_enrolled_under_one_id_stay_two(version_1):
    with closing(sqlite3.connect(version_1 / "responses.sqlite")) as database:
        database.executescript(
            "INSERT INTO participants (secret_hash, recruitment_id) VALUES ('other', 'Sample');"
            "INSERT INTO trials SELECT 2, number, pond, premise, conclusion, 0, 1, answered_at FROM trials"
        )
    with serving(version_1):
        rows = exported(version_1, ids=True)
    with open(version_1 / "old.csv", "w", newline="") as file:
        columns = [name for name in rows[0] if name not in ("catch_trials", "rock", "consented_at")]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    for name in ("trials.csv", "old.csv"):
        result = study.analyze(study.load(version_1), version_1 / name)
        assert (result.trials.people, result.mean_distance) == (("sample", "Sample"), {"double": 25})
    assert study.export(version_1, version_1 / "old.csv", ids=True) == (2, 6)


def test_other_databases_are_refused_untouched(folder):
    path = folder / "responses.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(DataError, match="schema version 3"):
        study.export(folder)
    path.write_text("participant,pond\n" * 100)
    with pytest.raises(DataError, match="not a database"):
        ResponseStore(path)
    assert path.read_text() == "participant,pond\n" * 100


def test_a_backup_is_private_whole_and_replaces_nothing(client, folder, run_ponder, tmp_path):
    Person(client).begin(recruitment_id="ann").finish()
    assert run_ponder("study", "backup", folder).status == 0
    (copy,) = folder.glob("backups/*")
    (tmp_path / "restored").mkdir()
    other = study.backup(folder, tmp_path / "restored/responses.sqlite")
    exported(folder)
    assert exported(other.parent, ids=True) == exported(folder, ids=True) != []
    assert copy.read_bytes() == other.read_bytes()
    assert {path.stat().st_mode & 0o777 for path in (copy, other, folder / "trials.csv")} == {0o600}
    for path in (copy, folder / "responses.sqlite"):
        assert "replaces nothing" in run_ponder("study", "backup", folder, "-o", path).err


@pytest.mark.parametrize("unfilled", ["{{%PROLIFIC_PID%}}", "%SURVEY_CODE%", "${e://Field/id}", "[ID]", " "])
def test_an_unfilled_id_is_neither_an_id_nor_none(client, folder, unfilled):
    for path in ("admission", "consent"):
        assert Person(client).post(path, recruitment_id=unfilled).json()["reason"] == "no_id"
    Person(client).begin(recruitment_id="ann", study_id=unfilled).rate(1)
    assert [(row["participant"], row["study_id"]) for row in exported(folder, ids=True)] == [("ann", "")]


def test_answers_are_marked_by_what_the_page_showed(folder):
    def ask(*questions):
        tables = [f"{{question='{text}', options={options}, answer='yes'}}" for text, options in questions]
        (folder / "study.toml").write_text(f"comprehension = [{', '.join(tables)}]")
        return serving(folder)

    with ask(("A?", ["yes", "no"]), ("B?", ["yes", "no"])) as client:
        (a_yes, a_no), (b_yes, _) = map(json.loads, re.findall(r'"ids": (\[.*?\])', client.get("/").text))
        person = Person(client)
        person.post("consent")
    with ask(("A?", ["yes", "no"]), ("C?", ["yes", "no"])) as person.client:
        assert "changed" in person.post("comprehension", attempt=1, choices=[a_yes, b_yes]).json()["error"]
        assert person.state()["attempts"] == 0
    with ask(("B?", ["no", "maybe", "yes"]), ("A?", ["no", "yes"])) as person.client:
        tries = [[a_no, b_yes], [a_yes, a_no, b_yes], [a_yes, b_yes]]
        replies = [person.post("comprehension", attempt=1, choices=choices).json() for choices in tries]
        assert [reply["passed"] for reply in replies] == [False, False, True]


def test_the_return_address_cannot_give_away_the_completion_address(folder):
    for address, message in [("https://example.org/done", "shown to everyone"), ("done", "a web address")]:
        (folder / "study.toml").write_text(
            f"[recruitment]\ncompletion_url = 'https://example.org/done'\nreturn_url = '{address}'"
        )
        with pytest.raises(DataError, match=message):
            study.load(folder)


def test_a_place_of_gold_is_stored_with_its_trial(tmp_path):
    with closing(ResponseStore(tmp_path / "responses.sqlite")) as store:
        pond = store.keep_pond("none-1", "shape", "wkt", "svg")
        store.enrol("secret", Recruitment(), [PlannedTrial(pond, "north", "east", 0.1, 2.5)], 1)
        store.record_response(1, 1, 50, 900)
        assert [(row["gold_x"], row["gold_y"]) for row in store.plan(1) + store.responses()] == [
            (0.1, 2.5)
        ] * 2
