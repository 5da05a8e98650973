"""Enrolling toy people at a site, and what two sites must agree on."""

from tests import toys


def enroll(gallery, name, who=None, traits="ab", number=0, matcher="toy", **options):
    samples = {trait: toys.sample(who or name, trait, number) for trait in traits}
    (id_,) = gallery.enroll({name: samples}, matchers=[matcher], **options).records
    return id_


def found(gallery, who):
    return gallery.identify({trait: toys.sample(who, trait, 9) for trait in "ab"}).person


def shared(gallery):
    return {
        one.uid: (one.name, one.fields, sorted((s.trait, s.enrolled) for s in one.samples))
        for one in gallery.records.page(limit=None)
    }


def holds(gallery, secret):
    """Whether any of the gallery's files has those bytes."""
    files = gallery.path.parent.glob(f"{gallery.path.name}*")
    return any(secret in file.read_bytes() for file in files)
