from contextlib import ExitStack

import pytest

import biofuse


@pytest.fixture
def site(tmp_path, known_tail):
    def start(name, **options):
        gallery = biofuse.Gallery(tmp_path / f"{name}.db", create=True, **options)
        stack.enter_context(gallery).configure(site=name)
        return gallery

    with ExitStack() as stack:
        yield start
