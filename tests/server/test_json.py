"""Files as JSON, fields that name no trait, and other sites' pages."""

import base64
import tracemalloc

import pytest

from tests import toys

DATA = base64.b64encode(toys.sample("p0001").data).decode()


@pytest.fixture(autouse=True)
def people(gallery, known_tail):
    gallery.enroll({p: {"a": toys.sample(p, number=0)} for p in toys.people(9)}, matchers=["toy"])


def test_every_route_that_takes_files_takes_json(serve):
    client, one = serve(), {"trait": "a", "data": DATA}

    def post(route, *samples, **rest):
        return client.post(route, json={"samples": samples, **rest}).json()

    wrapped = "\n".join([DATA[:76], DATA[76:]]).rstrip("=").replace("/", "_")
    for data in (DATA, f"data:image/png;base64,{DATA}", wrapped):
        assert post("/identify", {"data": data})["person"] == "p0001"
    assert post("/verify/p0001", one)["decision"] == "match"
    assert post("/quality", one | {"name": "x.vec"})["samples"][0]["file"] == "x.vec"
    assert post("/compare", one, one)["decision"] == "match"
    assert post(f"/exchanges/{client.post('/exchanges').json()['id']}", one)["person"] == "p0001"
    new = {"trait": "a", "data": base64.b64encode(toys.sample("new").data).decode()}
    assert post("/people/new", new, fields={"born": "1990"})["added"] == 1
    assert client.get("/people/new").json()["fields"] == {"born": "1990"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"samples": [{"data": "*" + DATA}]}, 422, "neither base64"),
        ({"samples": [{"data": DATA}], "fpir": 0.1}, 422, "options go in the URL"),
        ({"samples": [{"trait": "a", "data": ""}] * 65}, 422, "at most 64"),
        ({"samples": [{"data": DATA * 200}]}, 413, "may hold"),
        ({"image": DATA}, 422, "samples"),
        ([DATA], 422, "the body"),
    ],
)
def test_bad_json_is_named_and_never_echoed(serve, body, status, words):
    answer = serve(upload_bytes=50_000).post("/identify", json=body)
    assert (answer.status_code, words in answer.text, DATA in answer.text) == (status, True, False)


@pytest.mark.parametrize("field", ["file", "Image"])
def test_a_field_called_file_is_no_trait(serve, field):
    answer = serve().post("/identify", files={field: toys.sample("p0001").data})
    assert answer.json()["person"] == "p0001"


def test_only_named_origins_are_allowed(serve):
    clinic, header = "https://clinic.example", "access-control-allow-origin"

    def ask(client, origin):
        own = {"Origin": origin, "Sec-Fetch-Site": "cross-site"}
        asking = own | {"Access-Control-Request-Method": "POST", "Authorization": ""}
        before = client.options("/identify", headers=asking)
        answer = client.post("/identify", json={"samples": [{"data": DATA}]}, headers=own)
        return before.headers.get(header), answer.headers.get(header), answer.status_code

    assert ask(serve(), clinic) == (None, None, 403)
    allowing = serve(origins=(clinic,))
    assert ask(allowing, clinic) == (clinic, clinic, 200)
    assert ask(allowing, "https://other.example") == (None, None, 403)
    assert allowing.get("/info", headers={"Origin": clinic, "Authorization": ""}).status_code == 401


def test_an_allowed_origin_can_read_our_headers(serve):
    clinic = "https://clinic.example"
    answer = serve(origins=(clinic,)).post(
        "/changes", json={"plain": True}, headers={"Origin": clinic}
    )
    exposed = answer.headers["access-control-expose-headers"].split(", ")
    assert {"X-Biofuse-Mark", "Retry-After", "Content-Disposition"} <= set(exposed)


@pytest.mark.parametrize("route", ["/identify", "/tokens"])
def test_a_body_of_many_values_is_refused_before_it_is_parsed(serve, route):
    client, body = serve(), b'{"samples": [' + b"{}," * 10**7 + b"{}]}"
    pieces = (body[at : at + 2**16] for at in range(0, len(body), 2**16))
    tracemalloc.start()
    answer = client.post(route, content=pieces, headers={"Content-Type": "application/json"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (answer.status_code, "too many values" in answer.text) == (422, True)
    assert peak < len(body) / 4


def test_a_refusal_has_a_key_for_its_kind(serve, gallery, tmp_path):
    client = serve()
    gallery.changes(tmp_path / "locked", key="the key of another site")
    answers = [
        client.get("/people/nobody"),
        client.get("/records?limit=0"),
        client.post("/sync", files={"file": (tmp_path / "locked").read_bytes()}),
    ]
    assert [one.json()["error"] for one in answers] == ["not_found", "input", "wrong_key"]


def test_the_audit_filter_takes_a_number_for_a_name_where_it_may_be_one(serve, gallery):
    client = serve()

    def trail(person):
        answer = client.get("/audit", params={"person": person})
        return {one["person"] for one in answer.json()["entries"]} if answer.is_success else None

    assert trail("3") == {3}
    (id_,) = gallery.enroll({"3": {"a": toys.sample("three")}}).records
    assert trail("3") == {id_}
    gallery.remove("3")
    assert (trail("3"), trail("#3"), trail(f"#{id_}")) == (None, {3}, {id_})


def test_any_origin_cannot_be_allowed(cli, gallery):
    assert "name each site" in cli("serve", gallery.path, "--allow-origin", "*").stderr
