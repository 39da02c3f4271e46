import csv
import http.client
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ponder import study

PEOPLE, TRIALS = 200, 6


def post(connection, secret, path, **body):
    headers = {"authorization": f"Bearer {secret}", "content-type": "application/json"}
    connection.request("POST", f"/api/{path}", json.dumps(body), headers)
    reply = connection.getresponse()
    assert reply.status == 200, reply.read()
    reply.read()


def stored(folder):
    study.export(folder, folder / "trials.csv", ids=True)
    with open(folder / "trials.csv", newline="") as file:
        return [
            (int(row["participant"]), int(row["trial"]), int(row["response"])) for row in csv.DictReader(file)
        ]


def test_200_people_at_once_lose_nothing_to_kill_9(folder, start_server):
    server = start_server(folder)
    keys = [secrets.token_hex(24) for _ in range(PEOPLE)]
    acknowledged = set()
    together = threading.Barrier(PEOPLE)

    def take_part(person, kill_at):
        with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)) as connection:
            together.wait()
            try:
                post(connection, keys[person], "consent", recruitment_id=str(person))
                post(connection, keys[person], "comprehension", attempt=1, choices=[1, 2, 0])
                for number in range(1, TRIALS + 1):
                    response = (person + number) % 101
                    post(
                        connection,
                        keys[person],
                        "responses",
                        number=number,
                        response=response,
                        milliseconds=1,
                    )
                    acknowledged.add((person, number, response))
                    if len(acknowledged) >= kill_at:
                        server.kill()
            except (OSError, http.client.HTTPException):
                assert len(acknowledged) >= kill_at

    with ThreadPoolExecutor(PEOPLE) as pool:
        list(pool.map(take_part, range(PEOPLE), [300] * PEOPLE))
        server.wait()
        assert 300 <= len(acknowledged) < PEOPLE * TRIALS
        assert acknowledged <= set(stored(folder))

        server = start_server(folder)
        list(pool.map(take_part, range(PEOPLE), [float("inf")] * PEOPLE))
    assert sorted(stored(folder)) == sorted(acknowledged)
    assert len(acknowledged) == PEOPLE * TRIALS
