import pytest

from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")


@pytest.fixture
def client(gallery, serve):
    people = {p: {"a": toys.sample(p, "a", 0)} for p in toys.people(20)}
    gallery.enroll(people, matchers=["graded"], check=False)
    return serve()


def test_quality_stores_nothing(client):
    before = client.get("/status").json()
    files = [("a", toys.sample("x", "a").data), ("sample", b"junk")]
    good, bad = client.post("/quality", files=files).json()["samples"]
    assert (good["trait"], good["quality"], bad["kind"]) == ("a", 100, None)
    assert client.get("/status").json() == before
    client.post("/people/new", files={"a": toys.sample("new", "a").data})
    assert client.get("/status").json()["revision"] != before["revision"]


def test_only_an_admin_compares_with_an_enrolled_sample(client, gallery):
    file = {"a": toys.sample("p0000", "a").data}
    assert client.post("/compare?record=1", files=file).json()["decision"] == "match"
    assert client.post("/compare?record=1&record=2").json()["decision"] == "no_match"
    assert client.post("/compare?record=1/2", files=file).status_code == 404
    assert client.post("/compare", files=file).status_code == 422
    client.headers["Authorization"] = f"Bearer {gallery.tokens.add('desk', 'enroll')[1]}"
    assert client.post("/compare?record=1", files=file).status_code == 403
    assert client.post("/compare", files=file | {"b": file["a"]}).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize("text", ["[500, 500]", "500", "[5]", '["x"]', "[NaN]"])
def test_resolutions_must_fit_the_files(client, text):
    file = {"a": toys.sample("x", "a").data}
    assert client.post("/identify", files=file, data={"resolutions": text}).status_code == 422


def test_serving_a_missing_gallery_names_create(cli, tmp_path):
    assert "--create" in cli("serve", tmp_path / "new.db").stderr
