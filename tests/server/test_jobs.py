"""The search for duplicates as a background job."""

import threading
import time

import pytest

from biofuse.enroll.duplicates import DuplicateSearch
from tests import toys


@pytest.fixture
def client(gallery, serve):
    people = {name: toys.sample(name, number=0) for name in toys.people(60)}
    gallery.enroll(people | {"twin": toys.sample("p0001")}, matchers=["indexed"], check=False)
    return serve()


def ended(client):
    while (job := client.get("/duplicates/job").json())["state"] == "running":
        time.sleep(0.01)
    return job


def test_a_job_gives_the_pairs_that_a_plain_request_does(client):
    assert client.get("/duplicates/job").json()["state"] == "none"
    assert client.post("/duplicates?job=true").is_success
    job = ended(client)
    assert (job["state"], job["done"], len(job["pairs"])) == ("done", 61, 1)
    assert client.post("/duplicates").json()["pairs"] == job["pairs"]
    client.delete("/people/twin")
    assert client.get("/duplicates/job").json()["pairs"] == []


def test_one_job_runs_at_a_time_and_can_be_cancelled(client, monkeypatch):
    go_on, resume = threading.Event(), DuplicateSearch._resume
    monkeypatch.setattr(DuplicateSearch, "_resume", lambda *a: go_on.wait(20) and resume(*a))
    client.post("/duplicates?job=true")
    assert "running already" in client.post("/duplicates?job=true").text
    client.delete("/duplicates/job")
    go_on.set()
    assert ended(client)["state"] == "cancelled"


def test_a_job_forgets_an_erased_person_who_has_a_namesake(client, gallery):
    (pair,) = client.post("/duplicates").json()["pairs"]
    gallery.records.rename("p0002", "twin")
    client.delete(f"/records/{pair['second_id']}")
    assert ("twin" in gallery, client.get("/duplicates/job").json()["pairs"]) == (True, [])
