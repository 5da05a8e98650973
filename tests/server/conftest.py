from contextlib import ExitStack

import pytest

from tests.servers import served


@pytest.fixture
def serve(gallery):
    with ExitStack() as stack:
        yield lambda **limits: stack.enter_context(served(gallery, **limits))
