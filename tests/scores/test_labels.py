"""Score files whose ids do not say who is who, and comparisons at the equal error rate."""

import json

import numpy as np
import pytest

PEOPLE, EACH = 20, 3


@pytest.fixture(scope="module")
def pairs():
    """Each sample against all, itself included: ids, score, and whether they are mates."""
    rng, count = np.random.default_rng(0), PEOPLE * EACH
    mates = np.equal.outer(*[np.arange(count) // EACH] * 2)
    noise = np.triu(rng.normal(size=(count, count)), 1)
    scores = noise + noise.T + 3 * mates + 9 * np.eye(count)
    return [
        (f"{a}.png", f"{b}.png", round(scores[a, b], 4), mates[a, b])
        for a in range(count)
        for b in range(count)
    ]


@pytest.fixture
def rates(cli, tmp_path):
    def run(lines, *options):
        (tmp_path / "s.txt").write_text("\n".join(lines))
        result = cli("stats", "rates", tmp_path / "s.txt", "--json", "--replicates", 100, *options)
        return result.stderr if result.exit_code else json.loads(result.stdout)

    return run


def truth(rates, pairs):
    def person(file):
        return f"p{int(file[:-4]) // EACH}"

    return rates(f"{person(a)},{person(b)},{score}" for a, b, score, _ in pairs if a != b)["eer"]


@pytest.mark.parametrize(
    ("header", "row", "has_ids"),
    [
        ("", "{a} {b} {score} {label:d}", True),
        ("", "{label:d} {a} {b} {score}", True),
        ("Label;Score;Probe;Template", "{label};{score};{a};{b}", True),
        ("label,score", "{label:d},{score}", False),
        ("score,label", "{score},{label}", False),
        ("", "{label:d},{score}", False),
        ("", "{score} {label:d}", False),
    ],
)
def test_labels_say_which_scores_are_genuine(rates, pairs, header, row, has_ids):
    lines = [
        row.format(a=a, b=b, score=score, label=bool(label))
        for a, b, score, label in pairs
        if a != b or has_ids
    ]
    eer, wanted = rates([header, *lines])["eer"], truth(rates, pairs)
    assert eer["estimate"] == pytest.approx(wanted["estimate"]) != 0
    assert eer["people"] == (PEOPLE if has_ids else wanted["decisions"])


def test_samples_against_themselves_need_labels_or_mates(rates, pairs, tmp_path):
    lines = [f"{a},{b},{score}" for a, b, score, _ in pairs]
    assert "against itself" in rates(lines)
    assert "against itself" in rates(line.replace(".png", "") for line in lines)
    (tmp_path / "mates").write_text("".join(f"{a} {b}\n" for a, b, _, m in pairs if m and a < b))
    eer = rates(lines, "--mates", tmp_path / "mates")["eer"]
    assert eer["estimate"] == pytest.approx(truth(rates, pairs)["estimate"])


def test_labels_in_the_place_of_scores_are_refused(rates, pairs):
    assert "labels" in rates(f"{a} {score} {label:d}" for a, _, score, label in pairs)


@pytest.mark.parametrize("row", ["{label:d} {score}", "a b{label:d} {score}"])
def test_an_infinite_score_counts(rates, row):
    scores = [(1, 5), (1, "-inf"), (1, "inf"), (0, 1), (0, "Infinity"), (0, 2), (0, 0)]
    lines = (row.format(label=label, score=score).replace("b1", "a") for label, score in scores)
    result = rates(lines, "--threshold", 3)
    assert (result["fnmr"]["estimate"], result["fmr"]["estimate"]) == pytest.approx((1 / 3, 1 / 4))


@pytest.mark.parametrize("files", [2, 3])
def test_samples_of_one_system_seldom_differ_at_their_equal_error_rates(cli, tmp_path, files):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(20):
        names = [tmp_path / f"{n}.npy" for n in range(files)]
        for name in names:
            np.save(name, rng.normal(size=(70, 70)) + 2.5 * np.eye(70))
        result = json.loads(cli("stats", "compare", *names, "--json", "--replicates", 200).stdout)
        p_values.append(min(result[rate]["p_value"] for rate in ("fmr", "fnmr")))
    assert np.count_nonzero(np.array(p_values) < 0.05) <= 2
