import random
import shutil

import biofuse
from tests import toys


def listed(gallery, search=""):
    return list(gallery.records.names(search))


def test_the_list_follows_every_change_of_another_process(gallery, tmp_path):
    people = {p: {t: toys.sample(p, t) for t in "ab"} for p in toys.people(30)}
    gallery.enroll(people, matchers=["toy"], check=False)
    gallery.backup(backup := tmp_path / "backup.db")
    chance = random.Random(1)
    with biofuse.Gallery(gallery.path) as other:
        changes = [
            lambda a, b, n: other.records.rename(a, f"Ÿ{n}"),
            lambda a, b, n: other.records.update(a, changes={"town": f"Zürich {n}"}),
            lambda a, b, n: other.records.merge(a, b),
            lambda a, b, n: other.remove(a),
            lambda a, b, n: other.enroll({f"n{n}": {"c": toys.sample(n, "c")}}, check=False),
        ]
        for step in range(25):
            before = listed(gallery)
            changes[step % 5](*chance.sample([id_ for id_, _ in before], 2), step)
            with biofuse.Gallery(gallery.path) as fresh:
                for search in ("", "zurich", "y1"):
                    assert listed(gallery, search) == listed(fresh, search)
        other.drop("c/toy", with_samples=True)
    assert not listed(gallery, "n4")
    shutil.copy(backup, gallery.path)
    assert [name for _, name in listed(gallery)] == toys.people(30)
