import os
import shutil
from pathlib import Path

import pytest

from biofuse import Gallery, GalleryError, InputError
from biofuse.storage import connection, store
from tests import toys

pytestmark = pytest.mark.usefixtures("known_tail")

KEY, OTHER = "it's the first key", "a second key, ünlike it"
NAMES = [f"person-{number}" for number in range(30)]
SECRETS = [b"person-1", b"North Village", toys.vector("person-1").tobytes()[:32]]


def enroll(gallery):
    samples = {name: toys.sample(name, number=0) for name in NAMES}
    gallery.enroll(samples, matchers=["toy"], fields={"person-1": {"home": "North Village"}})


def shown(path):
    return [secret in path.read_bytes() for secret in SECRETS]


def everything(gallery):
    answer = gallery.identify(toys.sample("person-1"))
    return (
        gallery.records.page(),
        answer.candidates,
        gallery.tokens.list(),
        gallery.audit.verify().intact,
    )


@pytest.mark.slow
def test_encrypting_changing_the_key_and_decrypting_keep_everything(gallery, tmp_path):
    enroll(gallery)
    gallery.tokens.add("desk", "search")
    gallery.remove(NAMES[-1])
    before = everything(gallery)
    assert all(shown(gallery.path))
    for key in (KEY, OTHER):
        gallery.encrypt(key)
        assert (everything(gallery), any(shown(gallery.path))) == (before, False)
    with pytest.raises(GalleryError, match="key does not open"):
        Gallery(gallery.path, key=KEY)
    gallery.decrypt()
    with Gallery(gallery.path) as plain:
        assert (everything(plain), plain.info().encrypted) == (before, False)
        plain.remove("person-1")
        assert plain.enroll({"new": toys.sample("new")}).added == 1
        assert plain.records.show("new").id == len(NAMES) + 1
    assert not any(secret in gallery.path.read_bytes() for secret in SECRETS[1:])
    assert list(tmp_path.iterdir()) == [gallery.path]
    assert os.name == "nt" or gallery.path.stat().st_mode & 0o777 == 0o600


def test_no_file_beside_an_encrypted_gallery_is_ever_plain(tmp_path, monkeypatch):
    seen, prune = set(), store.changes.prune

    def look(db):
        for file in tmp_path.iterdir():
            # Closing a descriptor of the gallery itself would drop SQLite's locks.
            if file.name != "g.db":
                seen.add(file.name)
                assert not any(shown(file))
        prune(db)

    monkeypatch.setattr(store.changes, "prune", look)
    with Gallery(tmp_path / "g.db", create=True, key=KEY) as gallery:
        enroll(gallery)
        gallery.backup(tmp_path / "copy.db")
        gallery.records.merge("person-2", "person-1")
    assert {"g.db-journal", "copy.db"} <= seen
    assert not any(shown(tmp_path / "g.db"))
    with Gallery(tmp_path / "copy.db", key=KEY) as copy:
        assert copy.people() == sorted(NAMES)


def test_outside_changes_are_followed_without_deriving_the_key_again(tmp_path, monkeypatch):
    with Gallery(tmp_path / "g.db", create=True, key=KEY) as first:
        enroll(first)
        shutil.copy(first.path, tmp_path / "before.db")
        with Gallery(first.path, key=KEY) as second:
            monkeypatch.setattr(connection, "with_key", None)
            assert first.identify(toys.sample("person-1")).person == "person-1"
            second.records.rename("person-1", "renamed")
            assert first.identify(toys.sample("person-1")).person == "renamed"
        first.path.write_bytes((tmp_path / "before.db").read_bytes())
        assert first.identify(toys.sample("person-1")).person == "person-1"


@pytest.mark.slow
def test_the_commands_name_what_is_wrong_with_a_key(gallery, cli, tmp_path, monkeypatch):
    enroll(gallery)
    path, key, other = gallery.path, tmp_path / "key", tmp_path / "other"
    key.write_bytes(f"\ufeff{KEY}\r\n".encode())
    other.write_text(OTHER, "utf-8")

    def refusal(*arguments):
        before, result = path.read_bytes(), cli(*arguments)
        assert (result.exit_code, path.read_bytes()) == (2, before)
        return result.stderr

    with pytest.raises(InputError, match="at least 8"):
        gallery.encrypt("short")
    gallery.close()
    assert "BIOFUSE_KEY" in refusal("encrypt", path)
    assert "not encrypted" in refusal("decrypt", path)
    assert "not encrypted" in cli("info", path, "--key-file", key).stderr
    assert cli("encrypt", path, "--key-file", key).exit_code == 0
    assert "is encrypted" in refusal("enroll", path, tmp_path)
    assert "does not open" in refusal("remove", path, "person-1", "--key-file", other)
    assert "one line" in refusal("info", path, "--key-file", path)
    monkeypatch.setenv("BIOFUSE_KEY", KEY)
    assert "encrypted already" in refusal("encrypt", path)
    assert cli("encrypt", path, "--new-key-file", other).exit_code == 0
    assert "does not open" in refusal("info", path)
    assert cli("decrypt", path, "--key-file", other).exit_code == 0


def test_a_key_is_made_once_and_is_read_as_powershell_saves_it(gallery, cli, tmp_path):
    enroll(gallery)
    path = tmp_path / "my.key"
    assert cli("key", path).exit_code == 0
    gallery.encrypt(key := path.read_text().strip())
    assert (cli("key", path).exit_code, path.read_text().strip(), len(key)) == (2, key, 64)
    path.write_text(key + "\r\n", "utf-16")
    assert cli("info", gallery.path, "--key-file", path).exit_code == 0


@pytest.mark.posix("symbolic links")
def test_a_link_to_the_gallery_leaves_no_plain_file_behind(gallery, tmp_path):
    enroll(gallery)
    (tmp_path / "link.db").symlink_to(gallery.path)
    with Gallery(tmp_path / "link.db") as linked:
        linked.encrypt(KEY)
    assert ((tmp_path / "link.db").is_symlink(), any(shown(gallery.path))) == (True, False)


@pytest.mark.slow
def test_format_1_can_be_encrypted(fixtures, tmp_path):
    with Gallery(shutil.copy(fixtures / "gallery-format-1.db", tmp_path)) as gallery:
        gallery.encrypt(KEY)
        assert gallery.identify(fixtures / "prints/probes/ada/right_index.png").person == "ada"
    assert b"synthetic" not in Path(gallery.path).read_bytes()
