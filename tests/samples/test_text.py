from hypothesis import example, given
from hypothesis import strategies as st

from biofuse import Sample

WESTERN = ["Zoë", "José", "d’Arc", "½", "€5", "–", "° C", "µm", "Øre", "p1", "0.25"]
OTHERS = ["−5.6", "李雷", "Łukasz", "Иван", "محمد", "😀", "charset=cp1252"]


@given(
    st.lists(st.sampled_from(WESTERN + OTHERS)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
@example([], "utf-8")
@example([], "utf-8-sig")
@example([], "utf-16")
@example(["p1", "−5.6"], "utf-8")
@example(["€5", "Zoë"], "utf-8")
def test_unicode_is_never_taken_for_another_encoding(words, encoding):
    text = ",".join(words)
    assert Sample(text.encode(encoding)).text() == text


@given(st.lists(st.sampled_from(WESTERN)))
def test_windows_1252(words):
    text = ",".join(words)
    assert Sample(text.encode("cp1252")).text() == text


def test_bytes_that_are_no_text():
    assert Sample(b"\x81\x8d\xff").text() is None
