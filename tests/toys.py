"""Small matchers over synthetic vectors, written against the public contract."""

import io
import zlib
from collections import Counter

import numpy as np

import biofuse

CALLS = Counter()
DIMENSIONS = 48


class Toy(biofuse.Matcher):
    name = "toy"
    version = "1"
    suffixes = (".vec",)
    cost = 1e-3
    calibration = biofuse.Calibration(slope=30, intercept=-12)

    def extract(self, sample):
        CALLS["extract"] += 1
        if not sample.data.startswith(b"\x93NUMPY"):
            raise biofuse.SampleError("not a vector")
        return np.load(io.BytesIO(sample.data))

    def prepare(self, template):
        CALLS["prepare"] += 1
        return template

    def load(self, data):
        CALLS["load"] += 1
        return super().load(data)

    def score(self, probe, template):
        CALLS["score"] += 1
        return float(probe @ template)


class Twin(Toy):
    """Nearly the same scores as Toy."""

    name = "twin"

    def score(self, probe, template):
        return float(probe[1:] @ template[1:])


class Distance(Toy):
    name = "distance"
    distance = True
    calibration = biofuse.Calibration(slope=-30, intercept=18)

    def score(self, probe, template):
        return 1 - super().score(probe, template)


class Uncalibrated(Toy):
    name = "uncalibrated"
    calibration = None


class Bulk(Toy):
    name = "bulk"
    cost = None

    def pack(self, templates):
        return np.array(templates)

    def score_many(self, probe, packed):
        CALLS["batch"] += 1
        return packed @ probe


class Faulty(Toy):
    """Misbehaves on probes whose first value is marked."""

    name = "faulty"

    def score(self, probe, template):
        if probe[0] == 7:
            raise RuntimeError("broken")
        return {8: np.nan, 9: np.inf}.get(probe[0]) or super().score(probe, template)


class VectorScreen(biofuse.Screen):
    """The dot product of most of the vector."""

    version = "1"
    calibration = biofuse.ScreenCalibration(
        slope=20, intercept=-7, score_slope=1, score_intercept=0, score_spread=0.1
    )

    def sketch(self, template):
        return template[:40].tobytes()

    def pack(self, sketches):
        return np.array([np.frombuffer(sketch) for sketch in sketches])

    def values(self, template, packed):
        return packed @ template[:40]


class Screened(Toy):
    name = "screened"
    screen = VectorScreen()


class Indexed(Toy):
    name = "indexed"
    vector_space = biofuse.VectorSpace(length=DIMENSIONS)
    calibration = biofuse.Calibration(
        slope=30, intercept=-12, mate_mean=0.85, mate_spread=0.1, impostor_decay=0.04
    )


class Graded(Bulk):
    """A sample's quality is its vector's length."""

    name = "graded"
    calibration = biofuse.Calibration(
        slope=30, intercept=-12, mate_mean=0.85, mate_spread=0.1, impostor_decay=0.04
    )

    def extract(self, sample):
        values = super().extract(sample)
        return values / np.linalg.norm(values)

    def assess_quality(self, sample, template):
        length = np.linalg.norm(np.load(io.BytesIO(sample.data)))
        return biofuse.Quality(round(100 * length), "too faint" if length < 0.3 else None)


MATCHERS = (Graded, Toy, Twin, Distance, Uncalibrated, Bulk, Faulty, Screened, Indexed)


def vector(person, trait="", sample=0, noise=0.3):
    key = zlib.crc32(f"{person}/{trait}".encode())
    values = np.random.default_rng(key).normal(size=DIMENSIONS)
    values += noise * np.random.default_rng([key, sample + 1]).normal(size=DIMENSIONS)
    return values / np.linalg.norm(values)


def encoded(values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()


def sample(person, trait="", number=1, noise=0.3):
    return biofuse.Sample(encoded(vector(person, trait, number, noise)), str(person))


def people(count, first=0):
    return [f"p{number:04}" for number in range(first, first + count)]


def write(folder, names, traits=("",), samples=(0,), noise=0.3):
    """As person/trait/sample.vec, or person/sample.vec for the trait ""."""
    for person in names:
        for trait in traits:
            (folder / person / trait).mkdir(parents=True, exist_ok=True)
            for number in samples:
                data = encoded(vector(person, trait, number, noise))
                (folder / person / trait / f"{number}.vec").write_bytes(data)
    return folder
