"""SourceAFIS's jars: fetched once from Maven Central, or taken from a folder, and checksummed."""

from __future__ import annotations

import hashlib
import os
import sys
from pathlib import Path

from platformdirs import user_cache_path

from biofuse import MatcherError, download
from biofuse_fingerprint.java import maven

VERSION = "3.18.1"
FOLDER_VARIABLE = "BIOFUSE_JARS"
# SourceAFIS, what it depends on, and a silent logger. Each has its SHA-256.
JARS = {
    "com.machinezoo.sourceafis:sourceafis:3.18.1": (
        "850582c842a7c7bf4ab87d8e8785674d9e092eb379a021d46bc053d2fc6028c0"
    ),
    "org.slf4j:slf4j-nop:2.0.9": (
        "5612367b12bac3eacf4e6ff4e06ce5ba1c83c4d8d6d5e2ea5f924635717a6d83"
    ),
    "com.machinezoo.stagean:stagean:1.3.0": (
        "19a77e39c6db01950c6caedc72323995f4be38368a16f72ffce5ea49ef3c7650"
    ),
    "com.machinezoo.closeablescope:closeablescope:1.0.1": (
        "3e3554e56a831a68e168ee0e267b7e5ede9a9623c5814065888de49de0debfc8"
    ),
    "com.machinezoo.noexception:noexception:1.9.1": (
        "29b002c8ccb17e73f06e2a237b083a38ca8e83cf833e0483c2366ff492965a8d"
    ),
    "com.machinezoo.fingerprintio:fingerprintio:1.3.1": (
        "2c2b1e3a35eb12317a75966e2b33e27d68d6b79e21120de8220f9fb20b20429c"
    ),
    "it.unimi.dsi:fastutil:8.5.12": (
        "b5543ee08d062d551cf0a5c9bc0fb70588b0382079029ba48941fa9c9be8a5d4"
    ),
    "commons-io:commons-io:2.15.0": (
        "a328dad730921d197b6a9b195dffa00e41c974c2dac8fe37e84d31706bca7792"
    ),
    "com.google.code.gson:gson:2.10.1": (
        "4241c14a7727c34feea6507ec801318a3d4a90f070e4525681079fb94ee4c593"
    ),
    "com.fasterxml.jackson.core:jackson-databind:2.15.3": (
        "c3c53333a2172a80678bda1803e39cff45bec6ae3e9c7d4f44a81ec4e2ab18dc"
    ),
    "com.fasterxml.jackson.dataformat:jackson-dataformat-cbor:2.15.3": (
        "b8c7ae4a9d82e3fd0aecfd4599f42eaf503d0faf99e2f97abfb8b2c33bc09da7"
    ),
    "com.github.mhshams:jnbis:2.1.2": (
        "275046559dbfcf11adf0811fcc71646627f00964b8421029b2d1e8340b292fe5"
    ),
    "org.slf4j:slf4j-api:2.0.9": (
        "0818930dc8d7debb403204611691da58e49d42c50b6ffcfdce02dadb7c3c2b6c"
    ),
    "com.fasterxml.jackson.core:jackson-annotations:2.15.3": (
        "aae865c3d88256d61b11523cb1e88bd48d5b9ad5855fa1fc859504fd2204708a"
    ),
    "com.fasterxml.jackson.core:jackson-core:2.15.3": (
        "51fab7aad51ed588482edc507fd542747936c5094d1ab76ed21ddb63b96b610d"
    ),
}


def classpath() -> list[Path]:
    given = os.environ.get(FOLDER_VARIABLE)
    folder = Path(given) if given else user_cache_path("biofuse") / "jars"
    if lacking := _lacking(folder):
        if given:
            raise MatcherError(
                f"{_file_name(lacking[0])} is missing or damaged in {folder} ({FOLDER_VARIABLE}); "
                "fill the folder on a connected machine with `python -m biofuse_sourceafis FOLDER`"
            )
        fetch(folder)
    return [folder / _file_name(jar) for jar in JARS]


def fetch(folder: Path) -> None:
    """Put each jar that is missing or damaged into `folder`."""
    if not (lacking := _lacking(folder)):
        return
    repository = maven.repository()
    advice = (
        f"set {maven.MIRROR_VARIABLES[0]} to a Maven mirror, "
        f"or {FOLDER_VARIABLE} to a folder of SourceAFIS's jars"
    )
    print(f"Fetching SourceAFIS {VERSION} (27 MB, once)...", file=sys.stderr)
    for jar in lacking:
        group, artifact, version = jar.split(":")
        url = "/".join([repository, *group.split("."), artifact, version, _file_name(jar)])
        download(url, JARS[jar], folder / _file_name(jar), advice=advice)


def _lacking(folder: Path) -> list[str]:
    return [jar for jar in JARS if not _sound(folder / _file_name(jar), jar)]


def _sound(path: Path, jar: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == JARS[jar]


def _file_name(jar: str) -> str:
    _, artifact, version = jar.split(":")
    return f"{artifact}-{version}.jar"
