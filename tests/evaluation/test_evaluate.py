import json
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from PIL import Image
from pyeer.eer_info import get_eer_stats

import biofuse
from biofuse import read_scores
from biofuse.evaluation import scoring, trials
from biofuse.evaluation.corpus import from_tables
from biofuse.evaluation.protocol import Protocol, Settings
from biofuse.evaluation.recorded import RecordedGallery
from biofuse.evaluation.tracing import Tracer
from biofuse.paper.methods import method_named
from biofuse.paper.nbf import Fusion
from biofuse.paper.rules import FpirRule, PosteriorRule
from biofuse.samples.synthetic import SyntheticFinger
from biofuse.search.paper_methods import fused_tails
from biofuse_replay.__main__ import main as write_ids
from tests import layouts, toys

pytestmark = pytest.mark.slow


def evaluate(cli, out, *arguments):
    result = cli("evaluate", *arguments, "--out", out)
    assert result.exit_code == 0, result.stderr
    return json.loads((out / "results.json").read_text())


def corpus_of(folder, probes, people=80):
    """Embeddings, which also give scores between templates."""
    names = np.repeat(toys.people(people), probes + 1)
    vectors = [toys.vector(name, sample=n, noise=0.9) for n, name in enumerate(names)]
    np.savez(folder / "e.npz", embedding=vectors, person=names)
    return from_tables({"e": read_scores(folder / "e.npz")}, [], most_people=999, seed=0)


def cells(attempts):
    return set(zip(attempts.samples.tolist(), attempts.people.tolist(), strict=True))


@pytest.mark.parametrize("probes", [1, 3])
def test_no_test_sample_trains_or_sets_a_threshold(tmp_path, probes):
    corpus, settings = corpus_of(tmp_path, probes), Settings(splits=2)
    first, second = Protocol(corpus, settings).splits
    assert set(first.enrolled) != set(second.enrolled)
    assert not set(first.strangers.people) & set(first.enrolled)
    assert not cells(first.training) & (cells(first.members) | cells(first.strangers))

    def learned():
        with RecordedGallery.of(corpus, first, settings, calibrated=True) as gallery:
            ((_, channel),) = Tracer.of(gallery, 0).channels.values()
            return (
                channel.model,
                gallery.opened(corpus.modalities[0]).calibration.tail.levels.tolist(),
                channel.pivots.guide(method_named("pi-phi-nbf").pseudo).model,
            )

    before = learned()
    for sample, person in cells(first.members) | cells(first.strangers):
        corpus.modalities[0].scores[sample, person] = 99
    assert learned() == before


def test_the_recorded_sweep_equals_real_searches(tmp_path):
    corpus, settings = corpus_of(tmp_path, 2), Settings(splits=1)
    (split,) = Protocol(corpus, settings).splits
    recorded = trials.run_split(corpus, split, settings).trials[trials.UNLIMITED]
    with RecordedGallery.of(corpus, split, settings, calibrated=True) as gallery:
        tracer = Tracer.of(gallery, 0)
    at = int(np.searchsorted(trials.SWEEP, 3))
    for trial, sample, person in zip(
        recorded, split.members.samples, split.members.people, strict=False
    ):
        for rule, named, scores in [
            (PosteriorRule(1 / (1 + np.exp(-3))), trial.swept[at], trial.swept_scores[at]),
            (FpirRule(settings.fpir, fused_tails(gallery.snapshot)), trial.named[0], trial.scores),
        ]:
            channels, counter = tracer.attempt(sample, person)
            fusion = Fusion(channels)
            method_named("pi-phi-nbs-nbf").search(fusion, rule)
            assert (rule.match(fusion) == counter.mate) == (named == trials.RIGHT)
            assert counter.count == scores or named == trials.NOBODY


def test_more_splits_are_not_more_data(cli, tmp_path):
    corpus_of(tmp_path, 1, people=40)
    one = evaluate(cli, tmp_path / "out", "--scores", tmp_path / "e.npz", "--splits", 12)[
        "methods"
    ]["default"]
    assert one["at_fpir"][0]["fpir"]["high"] > 3 / 40
    assert one["rank1"]["people"] <= 40


def test_probe_by_gallery_scores_leave_out_the_indexed_methods_and_names_stay_text(cli, tmp_path):
    rng, files = np.random.default_rng(0), []
    for name in ("<script>$a$", "b"):
        np.save(tmp_path / f"{name}.npy", 5 - rng.normal(size=(60, 60)) - 3 * np.eye(60))
        files += ["--scores", tmp_path / f"{name}.npy"]
    assert "--distance" in cli("evaluate", *files, "--out", tmp_path / "out").stderr
    results = evaluate(cli, tmp_path / "out", *files, "--distance", "--splits", 2)
    assert set(results["methods"]) == {"default", "exhaustive", "ub"}
    assert (
        results["methods"]["default"]["rank1"]["estimate"]
        > results["methods"]["ub"]["rank1"]["estimate"]
    )
    assert results["methods"]["exhaustive"]["mean_scores"] == 96
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "--gallery-scores" in page
    assert "<script" not in page
    assert "http" not in page.replace("http-equiv", "").split("<figure>")[0]


def test_a_stopped_run_resumes_to_the_same_figures(cli, tmp_path, calls, monkeypatch):
    folder = toys.write(tmp_path / "in", toys.people(40), "ab", samples=(0, 1, 2), noise=0.9)
    (folder / "p0001/a/1.vec").write_text("junk")
    arguments = [folder, "--matcher", "toy", "--splits", 2]
    whole = evaluate(cli, tmp_path / "whole", *arguments)
    work = calls.copy()
    assert whole["modalities"]["a/toy"]["fta"]["estimate"] == 1 / 80
    assert set(whole["timing"]["seconds"]) == set(whole["methods"]) == set(trials.TITLES)

    score_rows, done = scoring.score_rows, []

    def stopping(*arguments):
        if len(done) == 3:
            raise KeyboardInterrupt
        done.append(1)
        return score_rows(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scoring, "score_rows", stopping)
        assert cli("evaluate", *arguments, "--out", tmp_path / "resumed").exit_code == 130
    calls.clear()
    assert "Reused" in cli("evaluate", *arguments, "--out", tmp_path / "resumed").stdout
    resumed = json.loads((tmp_path / "resumed/results.json").read_text())
    assert calls["extract"] == work["extract"] - 239
    assert calls["score"] < work["score"] - 7000
    assert resumed | {"timing": 0, "verdict": 0} == whole | {"timing": 0, "verdict": 0}
    assert (tmp_path / "resumed/cmc.svg").read_bytes() == (tmp_path / "whole/cmc.svg").read_bytes()
    with closing(sqlite3.connect(tmp_path / "resumed/cache.db")) as db:
        assert not db.execute("SELECT 1 FROM cache WHERE template").fetchall()


def test_the_bssr1_preset_on_synthetic_scores(cli, tmp_path):
    layouts.bssr1(tmp_path / "set", people=180)
    results = evaluate(
        cli, tmp_path / "out", tmp_path / "set", "--preset", "bssr1-set3", "--splits", 2
    )
    assert (results["protocol"]["enrolled"], results["protocol"]["pivots"]) == (120, 32)
    assert "120 attempts by members and 60 by strangers" in results["protocol"]["account"][3]
    for method in results["methods"].values():
        assert method["eer_n"]["estimate"] >= min(method["sweep"]["frr"]["estimate"])
    assert all(row["ours"] is not None for row in results["paper"])
    assert "1102" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_casia_preset_on_synthetic_prints(cli, tmp_path):
    for person in range(10):
        for number, finger in enumerate(["L1", "R2", "L0"]):
            own = tmp_path / "casia" / f"{person:03}" / finger[0]
            own.mkdir(parents=True, exist_ok=True)
            drawn = SyntheticFinger(3 * person + number)
            for sample in range(5):
                Image.fromarray(drawn.impression(sample)).save(
                    own / f"{person:03}_{finger}_{sample}.bmp"
                )
    results = evaluate(
        cli, tmp_path / "out", tmp_path / "casia", "--preset", "casia", "--splits", 2
    )
    assert list(results["modalities"]) == ["l1/sourceafis", "r2/sourceafis"]
    assert "27 attempts by members and 5 by strangers" in results["protocol"]["account"][3]
    assert results["methods"]["default"]["rank1"]["estimate"] == 1
    assert results["paper"][0]["paper"] == 40
    assert results["timing"]["from_images"]


def test_bssr1_set_1(data, cli, tmp_path):
    files = [
        part
        for file in sorted((data / "scores/bssr1-set1").iterdir())
        for part in ("--scores", file)
    ]
    methods = evaluate(cli, tmp_path, *files, "--splits", 1)["methods"]
    assert (
        methods["default"]["rank1"]["estimate"] >= 0.995 > 0.95 > methods["ub"]["rank1"]["estimate"]
    )
    assert methods["default"]["penetration_members"] <= 0.2


def test_one_sample_each_is_refused_with_advice(cli, tmp_path):
    result = cli(
        "evaluate",
        toys.write(tmp_path / "in", toys.people(9)),
        "--matcher",
        "toy",
        "--out",
        tmp_path / "out",
    )
    assert (result.exit_code, "--pattern" in result.stderr) == (2, True)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Under 48 people, where a gallery has no pivots of its own. The south's probes are poor."""
    folder, names = tmp_path_factory.mktemp("study"), toys.people(44)
    toys.write(folder / "in", names[:22], samples=(0, 1, 2), noise=0.2)
    toys.write(folder / "in", names[22:], samples=(0, 1, 2), noise=1.2)
    sites = pandas.DataFrame({"id": names, "Site": ["<north>"] * 22 + ["south"] * 22})
    biofuse.register(type("Half", (toys.Toy,), {"name": "half", "score": _from_few_numbers}))
    return biofuse.evaluate(
        folder / "in",
        pattern="{person}/{sample}.vec",
        out=folder / "out",
        matchers="toy",
        against="half",
        methods="PI-Kendall-NBF",
        people=sites,
        by="site",
        fpir=0.05,
        splits=3,
    )


def _from_few_numbers(self, probe, template):
    return float(probe[:4] @ template[:4]) * 3


def test_any_method_is_measured_and_timed_on_the_index_that_was_measured(study):
    timed, rows = study.results["timing"]["penetration"], {m["method"]: m for m in study.methods}
    for name in ("pi-kendall-nbf", "pi-phi-nbs-nbf"):
        assert 0.1 < timed[name] <= study.results["protocol"]["penetration"]
        assert abs(timed[name] - rows[name]["penetration"]["estimate"]) < 0.1
        assert rows[name]["speed_up"]["low"] <= rows[name]["speed_up"]["high"]
    assert rows["exhaustive"]["speed_up"]["estimate"] == 1


def test_groups_and_two_matchers_are_compared(study):
    groups, against = study.results["groups"], study.results["against"]["errors"]["fnir"]
    assert groups["<north>"]["fnir"]["high"] < groups["south"]["fnir"]["low"]
    assert study.results["group_tests"]["fnir"]["p_value"] < 0.01
    assert against["difference"]["estimate"] < 0 < 0.01 - against["difference"]["p_value"]
    assert "&lt;north&gt;" in study.report.read_text("utf-8")
    assert study.figures["groups"].axes


def test_its_scores_are_read_by_stats_replay_and_pyeer(study, cli, tmp_path):
    saved = study.report.parent / study.results["scores"]["sample/toy"]
    genuine, impostor = (np.loadtxt(saved / f"{kind}.txt") for kind in ("genuine", "impostor"))
    assert (len(genuine), len(impostor)) == (88, 88 * 43)
    theirs = get_eer_stats(genuine, impostor)
    for name in ("scores.csv", "labelled.txt"):
        ours = json.loads(cli("stats", "rates", saved / name, "--json").stdout)
        assert theirs.eer_low - 1e-9 <= ours["eer"]["estimate"] <= theirs.eer_high + 1e-9
    assert CliRunner().invoke(write_ids, [str(saved / "scores.csv"), str(tmp_path)]).exit_code == 0
    replay = f"replay:scores={saved / 'scores.csv'},gallery={saved / 'gallery.csv'}"
    enrolled = cli("enroll", tmp_path / "g.db", tmp_path / "templates", "--matcher", replay)
    assert "Enrolled 44 samples" in enrolled.stdout
    assert "no score" not in enrolled.stderr


def test_the_enroll_command_works_as_printed(study, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(study.results["verdict"]["commands"][0])
    assert "--pattern" in words
    assert "132 samples of 44 people" in cli(*words[1:]).stdout
