"""A gallery's own settings."""

from __future__ import annotations

from biofuse.errors import InputError
from biofuse.records import parameters
from biofuse.storage import audit, sites
from biofuse.storage.store import Store


def configure(store: Store, site: str | None, keep_images: bool | None) -> None:
    longest = parameters.LONGEST_SITE_NAME
    if site is not None and not (0 < len(site := site.strip()) <= longest and site.isprintable()):
        raise InputError(f"a site's name is one line of up to {longest} characters")
    with store.sole_writer(), store.writing() as db:
        if site:
            sites.add(db, {sites.own(db): site}, replace=True)
            audit.record(db, "settings", "named the site")
        if keep_images is not None and keep_images != sites.keeps_images(db):
            sites.set_keep_images(db, keep_images)
            audit.record(db, "settings", f"images are {'' if keep_images else 'not '}kept")
