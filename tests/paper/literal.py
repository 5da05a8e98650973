"""Eqs. 3–19 of Murakami, Takahashi and Matsuura, transcribed with no thought for speed."""

import itertools
import math


def lp(query, template, p=1):
    """Eq. 3."""
    return sum(abs(a - b) ** p for a, b in zip(query, template, strict=True)) ** (1 / p)


def _positions(scores):
    permutation = sorted(range(len(scores)), key=lambda j: -scores[j])
    return [permutation.index(j) for j in range(len(scores))]


def rho(query, template):
    """Eq. 4."""
    return lp(_positions(query), _positions(template), 2) ** 2


def footrule(query, template):
    return lp(_positions(query), _positions(template))


def kendall(query, template):
    a, b = _positions(query), _positions(template)
    pairs = itertools.combinations(range(len(a)), 2)
    return sum((a[i] < a[j]) != (b[i] < b[j]) for i, j in pairs)


def posteriors(ratios, priors):
    """Eqs. 5 and 18; index 0 is the stranger."""
    weights = [math.exp(z) * prior for z, prior in zip([0, *ratios], priors, strict=True)]
    return [weight / sum(weights) for weight in weights]


def search(world, pseudo_score, g, steps, threshold=None, stranger_prior=None):
    """§4.1 with NBS and §4.4. Returns the non-pivots in order, Eq. 18, and the accepted index."""
    modalities, people = range(len(world.scores)), range(len(world.scores[0]))
    stranger = 1 / (len(people) + 1) if stranger_prior is None else stranger_prior
    priors = [stranger] + [(1 - stranger) / len(people)] * len(people)
    computed = {(m, i) for m in modalities for i in world.pivots[m]}
    pseudo = {
        (m, i): pseudo_score([world.scores[m][j] for j in world.pivots[m]], world.vectors[m][i])
        for m in modalities
        for i in people
        if (m, i) not in computed
    }

    def fused(i):
        """Eqs. 14 and 19."""
        return sum(
            world.f[m].slope * world.scores[m][i] + world.f[m].intercept
            for m in modalities
            if (m, i) in computed and not math.isnan(world.scores[m][i])
        )

    def steering(i):
        """Eqs. 11 and 15."""
        guides = [
            g[m].slope * pseudo[m, i] + g[m].intercept for m in modalities if (m, i) in pseudo
        ]
        return fused(i) + sum(guides)

    def accepted():
        decision = posteriors([fused(i) for i in people], priors)
        best = max(range(len(decision)), key=decision.__getitem__)
        return decision, best if threshold and decision[best] > threshold else None

    order = []
    while len(order) < steps and accepted()[1] is None:
        belief = posteriors([steering(i) for i in people], priors)[1:]
        unfinished = [i for i in people if any((m, i) not in computed for m in modalities)]
        i = max(unfinished, key=belief.__getitem__)
        m = min(
            (m for m in modalities if (m, i) not in computed), key=world.error_rates.__getitem__
        )
        computed.add((m, i))
        order.append((m, i))
    return order, *accepted()
