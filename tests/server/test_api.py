import json
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from biofuse import Gallery
from tests import toys
from tests.servers import TOKEN
from tools.benchmarks.speed.service import client_of, served


@pytest.fixture(autouse=True)
def enrolled(gallery):
    gallery.enroll(
        {p: {t: toys.sample(p, t, 0) for t in "ab"} for p in toys.people(50)}, matchers=["toy"]
    )


def files(person, traits="ab", **options):
    return {trait: toys.sample(person, trait, **options).data for trait in traits}


@pytest.mark.slow
def test_identify_returns_the_command_lines_json(serve, cli, gallery, tmp_path, monkeypatch):
    (tmp_path / "x.vec").write_bytes(files("p0003")["b"])
    monkeypatch.chdir(tmp_path)
    printed = json.loads(cli("identify", gallery.path, "x.vec", "--json").stdout)
    answer = serve().post("/identify", files={"sample": ("x.vec", files("p0003")["b"])}).json()
    timeless = {"seconds": 0, "stages": 0, "time": 0, "probe": "x.vec"}
    assert answer | timeless == printed | timeless
    assert answer["person"] == "p0003"


@pytest.mark.slow
def test_changes_are_searchable_at_once(serve, gallery):
    client = serve()
    assert client.post("/people/R%2FD%20Zoë", files=files("new", number=0)).json()["added"] == 2
    assert client.post("/identify", files=files("new")).json()["person"] == "R/D Zoë"
    assert client.post("/verify/R%2FD%20Zoë", files=files("new")).json()["decision"] == "match"
    assert "R/D Zoë" in client.get("/people").json()["people"]
    assert [client.delete("/people/R%2FD%20Zoë").status_code for _ in "12"] == [200, 404]
    assert client.post("/identify", files=files("new")).json()["person"] is None
    with Gallery(gallery.path) as other:
        other.remove("p0001")
    assert client.post("/verify/p0001", files=files("p0001")).status_code == 404
    metrics = client.get("/metrics").text
    assert 'biofuse_decisions_total{decision="match"} 2.0' in metrics
    assert "biofuse_people 49.0" in metrics
    assert "p0001" not in metrics


def test_an_exchange(serve):
    client = serve()
    path = f"/exchanges/{client.post('/exchanges').json()['id']}"
    step = client.post(path, files=files("p0030", "a", noise=1.3)).json()
    assert (step["decision"], step["next_trait"]) == ("present_another", "b")
    assert client.post(path, files={"sample": files("p0030")["b"]}).json()["person"] == "p0030"
    assert client.post(path, files=files("p0030", "a")).status_code == 404


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "request_", "cause"),
    [
        ("/identify", {"json": {}}, "multipart"),
        ("/identify", {"files": {"a": b"x"}, "data": {"fpir": "0.1"}}, "options go in the URL"),
        ("/identify", {"files": [("a", b"x"), ("sample", b"x")]}, "named by their traits"),
        ("/identify?fpri=0.1", {"files": {"a": b"x"}}, "no option fpri"),
        ("/identify?fpir=2", {"files": {"a": b"x"}}, "fpir"),
        (
            "/identify",
            {"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            "cannot be read",
        ),
        ("/people/x", {"files": {"photo": b"x"}}, "new_trait"),
        ("/people/x", {"files": {"a": b"x"}}, "not a vector"),
    ],
)
def test_a_bad_request_names_the_cause(serve, path, request_, cause):
    response = serve().post(path, **request_)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_cannot_drive_it(serve, headers):
    client = serve()
    for method, path in [("POST", "/identify"), ("GET", "/people"), ("DELETE", "/people/p0001")]:
        assert client.request(method, path, headers=headers).status_code == 403
    assert client.get("/people", headers={"Origin": str(client.base_url)}).status_code == 200


@pytest.mark.slow
def test_a_site_that_points_its_name_at_this_machine_has_no_token(serve):
    headers = {"Host": "other.example", "Origin": "http://other.example"}
    assert serve(token=None).get("/people", headers=headers).status_code == 401


def test_a_token_guards_all_but_the_page_and_health(serve):
    client = serve(token="a long enough secret")
    assert [
        client.get(path).status_code for path in ("/", "/health", "/docs", "/people", "/metrics")
    ] == [200, 200, 200, 401, 401]
    for token, status in {"a long enough secret": 200, "a guess": 401}.items():
        assert (
            client.get("/people", headers={"Authorization": f"Bearer {token}"}).status_code
            == status
        )


def test_another_address_needs_a_token(cli, gallery, monkeypatch):
    monkeypatch.delenv("BIOFUSE_TOKEN", raising=False)
    result = cli("serve", gallery.path, "--host", "0.0.0.0")
    assert (result.exit_code, "BIOFUSE_TOKEN" in result.stderr) == (2, True)


def test_uploads_are_limited_and_never_reach_the_disk(serve, monkeypatch):
    client, spilled = serve(upload_bytes=3_000_000), []
    monkeypatch.setattr(
        tempfile.SpooledTemporaryFile, "rollover", lambda file: spilled.append(file)
    )
    assert client.post("/identify", files={"a": bytes(2_000_000)}).json()["decision"] == "failed"
    assert not spilled
    large = client.build_request("POST", "/identify", files={"a": bytes(3_000_001)})
    assert client.send(large).status_code == 413
    unannounced = {
        "content": iter([large.read()]),
        "headers": {"content-type": large.headers["content-type"]},
    }
    assert client.post("/identify", **unannounced).status_code == 413


def test_a_search_does_not_wait_for_slow_ones_to_end(serve, monkeypatch):
    monkeypatch.setattr("biofuse.server.routes.searching._TURNS", taken := threading.Semaphore(0))
    monkeypatch.setattr("biofuse.server.parameters.SEARCH_WAIT_SECONDS", 0.01)
    assert serve().post("/identify", files=files("p0001")).json()["person"] == "p0001"
    assert not taken.acquire(blocking=False)


def test_overload_is_refused_while_health_still_answers(serve, monkeypatch):
    client, entered, release, extract = (
        serve(requests=1),
        threading.Event(),
        threading.Event(),
        toys.Toy.extract,
    )
    monkeypatch.setattr(
        toys.Toy, "extract", lambda *a: (entered.set(), release.wait(30), extract(*a))[-1]
    )
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/identify", files=files("p0001"))
        entered.wait(30)
        second, health = client.post("/identify", files=files("p0001")), client.get("/health")
        release.set()
    assert (second.status_code, second.headers["Retry-After"], health.status_code) == (
        503,
        "1",
        200,
    )
    assert first.result().json()["person"] == "p0001"


@pytest.mark.slow
def test_searches_stay_right_while_people_come_and_go(serve):
    client = serve()

    def churn():
        for name in toys.people(10):
            assert client.delete(f"/people/{name}").is_success
            assert client.post(f"/people/new-{name}", files=files(f"new-{name}")).is_success

    with ThreadPoolExecutor(6) as pool:
        writer, names = pool.submit(churn), toys.people(40, first=10) * 4
        found = pool.map(
            lambda name: client.post("/identify", files=files(name)).json()["person"], names
        )
        assert list(found) == names
        writer.result()


@pytest.mark.slow
@pytest.mark.parametrize(
    "phase",
    [
        "--phases coverage",
        "--phases fuzzing --mode positive",
        # Schemathesis itself fails while it mutates a body with files.
        "--phases fuzzing --mode negative --exclude-path-regex "
        "^/(identify|verify|faces|quality|parts|sync|compare|exchanges/|people/)",
    ],
)
@pytest.mark.posix("a library that Wine cannot load")
def test_schemathesis_finds_no_crash(serve, tmp_path, phase):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{serve().base_url}/openapi.json"]
    options = [
        "--header",
        f"Authorization: Bearer {TOKEN}",
        "--checks",
        "not_a_server_error",
        "--max-examples",
        "25",
        "--seed",
        "1",
        *phase.split(),
    ]
    result = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
def test_the_command_serves_real_prints(fixtures, cli, tmp_path):
    cli("enroll", tmp_path / "prints.db", fixtures / "prints/enroll")
    probe = {"Left Index": (fixtures / "prints/probes/ben/left_index.png").read_bytes()}
    with served(tmp_path / "prints.db") as address, client_of(address) as client:
        assert client.post("/identify", files=probe).json()["person"] == "ben"


@pytest.mark.slow
def test_every_route_refuses_a_parameter_that_it_does_not_know(serve, gallery):
    client = serve()
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            url = re.sub(r"{\w+}", "1", path.replace("{person}", "p0001"))
            response = client.request(method, f"{url}?dryrun=true", files=files("p0001"))
            assert (response.status_code, "dryrun" in response.text) == (422, True), (method, path)
    assert client.delete("/people/p0001?trait=a").status_code == 422
    assert client.post("/people/new?fpir=0.1", files=files("new")).status_code == 422
    assert gallery.people() == toys.people(50)


@pytest.mark.slow
@pytest.mark.posix("to delete an open file")
def test_health_follows_the_gallerys_file(serve, gallery, tmp_path):
    client = serve()
    with Gallery(tmp_path / "backup.db", create=True) as backup:
        backup.enroll({"restored": {"a": toys.sample("restored", "a", 0)}}, matchers=["toy"])
    gallery.path.unlink()
    assert client.get("/health").status_code == 503
    assert client.post("/identify", files=files("p0001")).status_code == 409
    backup.path.rename(gallery.path)
    assert client.get("/health").status_code == 200
    assert client.post("/identify", files=files("restored", "a")).json()["person"] == "restored"


@pytest.mark.slow
def test_the_traits_are_those_declared_and_the_gallerys_own(serve):
    traits = {one["name"]: one for one in serve().get("/traits").json()["traits"]}
    assert (traits["face"]["single"], traits["fingerprint"]["single"]) == (True, False)
    assert ("l_pinky" in traits["left_little"]["aliases"], traits["b"]["kind"]) == (True, "sample")
