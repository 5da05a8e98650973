import pytest

from tests import browsers


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with browsers.chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def visit(driver, serve):
    """Each service has a new port, so the browser keeps nothing from another test."""

    def start(width=browsers.DESKTOP, path="", **limits):
        page = browsers.Page(driver, width)
        page.client = serve(**limits)
        if "token" not in limits:
            page.sign_in(page.client.base_url)
        driver.get(f"{page.client.base_url}/{path}")
        return page

    yield start
    driver.get("about:blank")
    driver.get_log("browser")


@pytest.fixture
def prints(fixtures):
    return lambda folder, trait="right_index": fixtures / "prints" / folder / f"{trait}.png"


@pytest.fixture
def enrolled(gallery, fixtures):
    gallery.enroll(fixtures / "prints/enroll")
    return gallery
