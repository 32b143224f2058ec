"""For the checks of recomputing: trains a model as it is and with its blocks recomputed, and compares every bit."""

import random

import numpy as np
import torch
from _trainctl import check
from _trainctl.frameworks.pytorch import recompute
from checks import same


class Ended(SystemExit):
    pass


def end(words):
    raise Ended(words)


check.end = end


def usual_step(model, x):
    model(x).square().mean().backward()


def trained(make, step, shape, steps, is_recomputed):
    """Returns the model's state, what `step` returned, and the next number of each generator."""
    torch.manual_seed(0)
    np.random.seed(0)
    random.seed(0)
    recompute.running[0] = not is_recomputed
    recompute.uses.clear()
    model = make()
    results = []
    for _ in range(steps):
        results.append(step(model, torch.randn(shape)))
        with torch.no_grad():
            for weight in model.parameters():
                if weight.grad is not None:
                    weight -= 0.01 * weight.grad.clamp(-1, 1)
                    weight.grad = None
    draws = torch.rand(1).item(), np.random.rand(), random.random()
    return model, (results, draws)


def same_weights(make, step=usual_step, shape=(6, 8), steps=4, recomputes=True):
    plain, expected = trained(make, step, shape, steps, False)
    model, found = trained(make, step, shape, steps, True)
    same(any(use.replays for use in recompute.uses.values()), recomputes)
    same(found, expected)
    same([name for name, value in plain.state_dict().items() if not value.equal(model.state_dict()[name])], [])
    return plain, model


def is_stopped(make, words, step=usual_step):
    try:
        trained(make, step, (6, 8), 5, True)
    except Ended as ended:
        assert words in str(ended), ended
    else:
        raise AssertionError("the guard let it pass")


def kept_share(model, step, shape):
    """The bytes of the tensors that are alive at the first backward pass, recomputed, as a share of the usual."""

    def kept(is_recomputed):
        recompute.running[0] = not is_recomputed
        with torch.profiler.profile(profile_memory=True) as profile:
            loss = step(model, torch.randn(shape))
        loss.backward()
        return sum(event.self_cpu_memory_usage for event in profile.events())

    return kept(True) / kept(False)
