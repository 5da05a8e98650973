import asyncio
import io
import zipfile

import pytest
from fastapi import HTTPException

from biofuse import Gallery
from biofuse.server import access, parameters
from biofuse.server.app import create_app
from biofuse.server.guard import Limits
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")

ROLES = ["anyone", "search", "enroll", "admin"]
#: Every route, and the lowest role that may use it.
ROUTES = {
    "GET /health": "anyone",
    "GET /ready": "anyone",
    "GET /": "anyone",
    "GET /page.js": "anyone",
    "GET /page.css": "anyone",
    "GET /modules/{name}": "anyone",
    "GET /docs": "anyone",
    "GET /openapi.json": "anyone",
    "GET /docs/oauth2-redirect": "search",  # Swagger UI adds it. It is a fixed page.
    "POST /identify": "search",
    "POST /verify/{person}": "search",
    "POST /faces": "search",
    "POST /exchanges": "search",
    "POST /exchanges/{id}": "search",
    "DELETE /exchanges/{id}": "search",
    "POST /exchanges/{id}/skip": "search",
    "POST /parts": "search",
    "GET /info": "search",
    "GET /me": "search",
    "GET /traits": "search",
    "GET /status": "search",
    "POST /quality": "search",
    "POST /compare": "enroll",
    "GET /records/{id}/samples/{sample}/picture": "admin",
    "GET /metrics": "search",
    "POST /people/{person}": "enroll",
    "GET /people": "enroll",
    "GET /people/{person}": "enroll",
    "GET /records": "enroll",
    "GET /records/{id}": "enroll",
    "GET /review": "enroll",
    "DELETE /people/{person}": "admin",
    "PATCH /records/{id}": "admin",
    "POST /records/{id}/merge/{other}": "admin",
    "DELETE /records/{id}/samples/{sample}": "admin",
    "DELETE /records/{id}/traits/{trait}": "admin",
    "POST /review/{id}/merge": "admin",
    "POST /review/{id}/dismiss": "admin",
    "POST /review/{id}/reject": "admin",
    "POST /duplicates": "admin",
    "GET /duplicates/job": "admin",
    "DELETE /duplicates/job": "admin",
    "GET /audit": "admin",
    "GET /audit/verify": "admin",
    "GET /audit/latest": "admin",
    "GET /audit/sheet": "admin",
    "DELETE /records/{id}": "admin",
    "POST /changes": "admin",
    "POST /sync": "admin",
    "GET /tokens": "admin",
    "POST /tokens": "admin",
    "DELETE /tokens/{id}": "admin",
    "POST /backup": "admin",
    "POST /export": "admin",
}


def files(person, traits="ab", **options):
    return {trait: toys.sample(person, trait, **options).data for trait in traits}


@pytest.fixture
def as_role(gallery):
    people = {p: {t: toys.sample(p, t, 0) for t in "ab"} for p in toys.people(20)}
    gallery.enroll(people, matchers=["toy"], check=False)
    secrets = {role: gallery.tokens.add(role, role)[1] for role in ROLES[1:]}
    return {"anyone": {}} | {role: {"Authorization": f"Bearer {s}"} for role, s in secrets.items()}


def test_every_route_has_a_row(gallery):
    app = create_app(gallery, Limits())
    documented = {
        f"{m.upper()} {path}" for path, own in app.openapi()["paths"].items() for m in own
    }
    # The routes of the page and of the documentation are not in that document.
    direct = {f"GET {route.path}" for route in app.routes if "GET" in getattr(route, "methods", ())}
    assert documented | {r for r in direct if ":path" not in r} == set(ROUTES)


def test_every_route_against_every_role(serve, as_role):
    client, values = (
        serve(token=None),
        dict.fromkeys(["id", "other", "sample", "trait", "person", "name"], 999),
    )
    for route, lowest in ROUTES.items():
        method, path = route.format(**values).split()
        for role in ROLES:
            status = client.request(method, path, headers=as_role[role]).status_code
            if ROLES.index(role) >= ROLES.index(lowest):
                assert status in (200, 204, 404, 422), (route, role)
            else:
                assert status == (401 if role == "anyone" else 403), (route, role)


def test_a_search_token_is_not_told_whose_samples_are_degenerate(gallery, serve, as_role):
    gallery.enroll({f"bad{n}": {"a": toys.sample("fault", number=n)} for n in range(4)})
    told, untold = (serve().get("/info", headers=as_role[role]) for role in ("enroll", "search"))
    assert [one["person"] for one in told.json()["degenerate"]] == [f"bad{n}" for n in range(4)]
    assert (len(untold.json()["degenerate"]), "bad" in untold.text) == (4, False)


def test_a_search_token_gets_the_decision_alone(serve, as_role):
    client = serve()
    client.headers.update(as_role["search"])
    match = client.post("/identify?top=10", files=files("p0001")).json()
    assert set(match) == {"probe", "decision", "person", "cause", "quality"}
    assert match["person"] == "p0001"
    mixed = files("p0001", "a") | files("p0002", "b")
    exchange = f"/exchanges/{client.post('/exchanges').json()['id']}"
    assert client.post(exchange, files=files("x", "a"), headers=as_role["admin"]).status_code == 404
    for response in (
        client.post("/identify", files=mixed),
        client.post("/identify?require=b", files=files("p0001", "a")),
        client.post("/verify/p0003", files=files("p0001")),
        client.post(exchange, files=files("p0001", "a", noise=2)),
    ):
        assert response.status_code == 200
        assert not any(word in response.text for word in ("p000", "score", "chance", "posterior"))
    for query in ("fpir=0.9", "threshold=0.01"):
        assert client.post(f"/identify?{query}", files=files("x")).status_code == 403
    assert client.post("/identify", files=mixed, headers=as_role["enroll"]).json()["candidates"]


def test_the_command_line_shows_a_search_tokens_answer(serve, as_role, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BIOFUSE_TOKEN", as_role["search"]["Authorization"].split()[1])
    folder, url = toys.write(tmp_path / "in", ["p0001", "x"], "a", [1]), serve().base_url
    assert cli("identify", "--server", url, folder).stdout.splitlines()[:2] == [
        "p0001: MATCH p0001",
        "x: NO MATCH (stranger)",
    ]
    assert "stranger_chance" not in cli("identify", "--server", url, folder, "--json").stdout
    assert "role enroll" in cli("enroll", "--server", url, folder).stderr


def test_revoking_works_at_once_and_never_opens_the_service(serve, as_role, gallery):
    client = serve(token=None)
    assert client.delete("/tokens/3", headers=as_role["admin"]).status_code == 422
    assert client.get("/me", headers=as_role["admin"]).json() == {
        "actor": "token 3",
        "role": "admin",
    }
    with Gallery(gallery.path) as other:
        for role in ROLES[1:]:
            other.tokens.revoke(role, force=True)
    assert [client.get("/me", headers=as_role[r]).status_code for r in ROLES] == [401] * 4
    master = serve(token="the environment's token")
    assert master.get(
        "/tokens", headers={"Authorization": "Bearer the environment's token"}
    ).is_success


def test_the_service_needs_a_token_also_if_the_gallery_has_none(serve):
    assert serve(token=None).get("/people").status_code == 401


def test_wrong_tokens_are_slowed_and_known_clients_are_not(gallery, monkeypatch):
    waits, tokens = [], access.Authenticator(gallery, "right", "master")

    async def sleep(seconds):
        waits.append(round(seconds))

    def status(secret, address="a"):
        try:
            return asyncio.run(tokens.caller(address, secret)) and 200
        except HTTPException as error:
            return error.status_code

    monkeypatch.setattr(access.asyncio, "sleep", sleep)
    monkeypatch.setattr(parameters, "TURN_SECONDS", 100)
    monkeypatch.setattr(parameters, "LONGEST_WAIT_SECONDS", 250)
    assert status(b"right") == 200
    assert [status(b"guess %d" % n) for n in range(9)] == [401] * 7 + [429] * 2
    assert (status(b"right"), status(b"guess", "b"), len(waits)) == (200, 401, 2)
    assert waits[0] == 100 < waits[1]


def test_searches_and_changes_are_audited_under_their_token(serve, as_role):
    client = serve()
    client.post("/identify", files=files("p0001"), headers=as_role["search"])
    client.post("/verify/p0002", files=files("x"), headers=as_role["search"])
    client.post("/people/new", files=files("new"), headers=as_role["enroll"])
    client.delete("/people/new", headers=as_role["admin"])
    entries = client.get("/audit?after=23", headers=as_role["admin"]).json()["entries"]
    assert [(e["actor"], e["action"], e["person"], e["result"]) for e in entries] == [
        ("token 1", "identify", 2, "match"),
        ("token 1", "verify", 3, "no_match: stranger"),
        ("token 2", "enroll", 21, "added 2 samples"),
        ("token 3", "remove", 21, "erased"),
    ]
    assert client.get("/audit/verify", headers=as_role["admin"]).json()["intact"]


def test_a_registry_is_run_over_http(serve, as_role, tmp_path):
    client = serve()
    client.headers.update(as_role["admin"])
    again = {"files": files("p0001"), "data": {"fields": '{"village": "São Tomé"}'}}
    refused = client.post("/people/Bob?strict=true", **again)
    assert (refused.status_code, refused.json()["refused"][0]["candidates"]) == (409, ["p0001"])
    assert client.post("/people/Bob", **again).json()["suspects"][0]["other"] == "p0001"
    (entry,) = client.get("/review").json()["reviews"]
    record = client.post(f"/review/{entry['id']}/merge").json()
    path = f"/records/{record['id']}"
    assert client.patch(path, json={"nmae": "Ann"}).status_code == 422
    assert client.patch(path, json={"name": "R/D Ann", "fields": {"born": "1990"}}).is_success
    assert client.delete(f"{path}/traits/a").is_success
    assert client.delete(f"{path}/samples/{record['samples'][1]['id']}").is_success
    page = client.get("/records?search=SAO").json()
    assert page == {"records": [client.get("/people/R%2FD Ann").json()], "total": 1}
    assert (len(page["records"][0]["samples"]), len(page["records"][0]["fields"])) == (1, 2)
    assert client.get("/people?offset=1&limit=1").json() == {"people": ["p0002"]}

    (tmp_path / "copy.db").write_bytes(client.post("/backup").content)
    with Gallery(tmp_path / "copy.db") as copy:
        assert copy.records.show("R/D Ann").fields["born"] == "1990"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["copy.db", "gallery.db"]
    assert "manifest.csv" in zipfile.ZipFile(io.BytesIO(client.post("/export").content)).namelist()


def test_enroll_with_server_is_strict_and_sends_fields(
    serve, as_role, gallery, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("BIOFUSE_TOKEN", as_role["enroll"]["Authorization"].split()[1])
    toys.write(tmp_path, ["p0001", "x", "y"], "a", [1])
    rows = ["p0001/a/1.vec,Bob,a,", "x/a/1.vec,Cy,a,north", "y/a/1.vec,Di,a,", "gone.vec,Di,b,"]
    (tmp_path / "m.csv").write_text("\n".join(["path,person,trait,site", *rows]))
    result = cli("enroll", "--server", serve().base_url, tmp_path / "m.csv", "--strict")
    assert (result.exit_code, "Refused 2 people" in result.stdout) == (1, True)
    assert (gallery.count(), gallery.records.show("Cy").fields) == (21, {"site": "north"})


def test_only_an_admins_enrollment_that_succeeds_changes_fields(serve, as_role, gallery):
    gallery.records.update("p0001", changes={"phone": "1"})
    client, data = serve(), {"fields": '{"phone": "2"}'}

    def phone(role, samples, query=""):
        sent = client.post(f"/people/p0001{query}", files=samples, data=data, headers=as_role[role])
        return sent.status_code, gallery.records.show("p0001").fields["phone"]

    assert phone("enroll", files("p0001")) == (200, "1")
    assert phone("admin", {"a": b"junk"}) == (422, "1")
    assert phone("admin", files("p0002", number=0)) == (422, "1")
    assert phone("admin", files("p0001", number=2)) == (200, "2")
