"""What a bare checkpoint gets wrong. Each must end with the very same weights, or be stopped by the guard."""

import copy
import gc
import io
import pickle
import random
import types
import weakref

import checks
import numpy as np
import torch
from _trainctl.frameworks.pytorch import recompute
from checks import same
from torch import nn
from torch.utils.checkpoint import checkpoint
from twice import is_stopped, kept_share, same_weights, usual_step


class Block(nn.Module):
    """`middle` gets the block and its hidden values."""

    def __init__(self, middle=None, **attributes):
        super().__init__()
        self.first, self.second, self.middle = nn.Linear(8, 32), nn.Linear(32, 8), middle
        for name, value in attributes.items():
            self.register_buffer(name, value) if isinstance(value, torch.Tensor) else setattr(self, name, value)

    def forward(self, x):
        hidden = self.first(x).tanh()
        return x + self.second(self.middle(self, hidden) if self.middle else hidden)


def stack(middle=None, count=3, **makers):
    def make():
        return nn.Sequential(*[Block(middle, **{name: each() for name, each in makers.items()}) for _ in range(count)])

    return make


def through(layer):
    return stack(lambda block, hidden: block.layer(hidden), layer=layer)


def check_batch_norm():
    same_weights(through(lambda: nn.BatchNorm1d(32)))
    same_weights(through(lambda: nn.BatchNorm1d(32, momentum=None)))


def check_dropout():
    same_weights(through(lambda: nn.Dropout(0.5)))


def check_spectral_norm():
    for wrap in (
        nn.utils.spectral_norm,
        nn.utils.parametrizations.spectral_norm,
        nn.utils.parametrizations.weight_norm,
    ):
        same_weights(through(lambda wrap=wrap: wrap(nn.Linear(32, 32))))


def check_a_moving_average_in_a_buffer():
    def in_place(block, hidden):
        block.average.data.lerp_(hidden.detach().mean(), 0.1)
        return hidden * block.average.mean()

    def assigned(block, hidden):
        block.average = 0.9 * block.average + 0.1 * hidden.detach().mean()
        return hidden * block.average.mean()

    for middle in (in_place, assigned):
        for size in (32, 100_000):
            same_weights(stack(middle, average=lambda size=size: torch.ones(size)))


def check_counters_and_lists():
    def middle(block, hidden):
        block.calls += 1
        block.history.append(1)
        block.notes.calls += 1
        return hidden / (block.calls + len(block.history) + block.notes.calls)

    _, model = same_weights(stack(middle, calls=int, history=list, notes=lambda: types.SimpleNamespace(calls=0)))
    same((model[0].calls, len(model[0].history), model[0].notes.calls), (4, 4, 4))


def check_eval_between_the_passes():
    def step(model, x):
        loss = model.train()(x).square().mean()
        model.eval()
        loss.backward()
        return model[0].layer.training

    same_weights(through(lambda: nn.Sequential(nn.BatchNorm1d(32), nn.Dropout(0.5))), step)


def check_requires_grad_between_the_passes():
    def step(model, x):
        model[1].requires_grad_(False)
        loss = model(x).square().mean()
        model[1].requires_grad_(True)
        loss.backward()

    same_weights(stack(), step)


def check_functional_call():
    def step(model, x):
        doubled = {name: 2 * weight for name, weight in model.named_parameters()}
        torch.func.functional_call(model, doubled, x).square().mean().backward()

    same_weights(stack(), step)


def check_torch_func_is_left_alone():
    def step(model, x):
        loss = lambda weights: torch.func.functional_call(model, weights, x).sum()  # noqa: E731
        return torch.func.grad(loss)(dict(model.named_parameters()))["0.first.bias"].tolist()

    same_weights(stack(), step, recomputes=False)


def check_the_generators_of_numpy_and_python():
    same_weights(stack(lambda _, hidden: hidden * np.random.rand() * random.random()))


def check_a_modules_own_generators():
    def middle(block, hidden):
        return hidden * torch.rand(32, generator=block.a) * block.b.random() * block.c.random() * block.d.rand()

    makers = {"a": lambda: torch.Generator().manual_seed(1), "b": lambda: np.random.default_rng(1)}
    same_weights(stack(middle, **makers, c=lambda: random.Random(1), d=lambda: np.random.RandomState(1)))


class Shifting(Block):
    def forward(self, x):
        return super().forward(x.add_(1))


def check_an_input_that_the_block_changes():
    same_weights(lambda: nn.Sequential(nn.Linear(8, 8), Shifting(), Shifting(), Shifting()))


class Scaling(Block):
    def forward(self, x):
        return self.second(self.first(x * 2).tanh())


class Residual(nn.Module):
    def __init__(self, begins=0):
        super().__init__()
        self.stem, self.blocks = nn.Linear(8, 8), nn.ModuleList(Scaling() for _ in range(3))
        self.begins, self.calls = begins, 0

    def forward(self, x):
        x, self.calls = self.stem(x), self.calls + 1
        for block in self.blocks:
            x = x.add_(block(x)) if self.calls > self.begins else x + block(x)
        return x


def check_an_input_that_the_caller_changes():
    same_weights(Residual)
    is_stopped(lambda: Residual(begins=2), "input changed in place")


class Dense(nn.Module):
    class Layer(Block):
        def forward(self, features, cache):
            cache["seen"].append(features[-1])
            return super().forward(sum(features) / len(cache["seen"]))

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(self.Layer() for _ in range(3))

    def forward(self, x):
        features, cache = [x], {"seen": []}
        for layer in self.layers:
            features.append(layer(features, cache=cache))
        return features[-1]


def check_arguments_that_grow():
    same_weights(Dense)


def check_a_users_hook_fires_once():
    def step(model, x):
        calls = []
        with model[0].first.register_forward_hook(lambda *_: calls.append(1)):
            usual_step(model, x)
        return calls

    same_weights(stack(), step)


def check_nothing_is_put_on_the_model():
    plain, model = same_weights(stack())
    same([sorted(vars(each)) for each in model.modules()], [sorted(vars(each)) for each in plain.modules()])
    assert b"_trainctl" not in pickle.dumps(model)
    x = torch.randn(2, 8)
    if hasattr(torch.jit, "trace"):  # PyTorch 2.16 has none.
        torch.jit.save(torch.jit.trace(model, x), io.BytesIO())
    for twin in (copy.deepcopy(model), torch.fx.symbolic_trace(model)):
        assert twin(x).equal(plain(x))
    alive = weakref.ref(model[0])
    del model, twin
    gc.collect()
    same(alive(), None)


def check_autocast():
    def step(model, x):
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(x).float().square().mean()
        loss.backward()

    same_weights(stack(), step)


def check_a_kernel_that_is_chosen_for_the_forward_pass_alone():
    def step(model, x):
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            loss = model(x).square().mean()
        loss.backward()

    def make():
        return nn.Sequential(*[nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True) for _ in range(3)])

    same_weights(make, step, (2, 5, 8))


def check_a_statistic_that_a_block_keeps_holds_no_earlier_step():
    def middle(block, hidden):
        block.size = hidden.norm()
        return hidden

    def replays():
        gc.collect()
        return sum(type(each) is recompute.Replay for each in gc.get_objects())

    before = replays()
    _models = same_weights(stack(middle), steps=12)
    assert replays() - before <= 3


def check_a_gradient_penalty_and_a_kept_graph():
    def step(model, x):
        output = model(x.requires_grad_())
        (slope,) = torch.autograd.grad(output.sum(), x, create_graph=True)
        slope.square().mean().backward(retain_graph=True)
        output.mean().backward()

    same_weights(through(lambda: nn.BatchNorm1d(32)), step)


def check_two_passes_before_one_backward():
    same_weights(through(lambda: nn.BatchNorm1d(32)), lambda model, x: (model(x) * model(x + 1)).mean().backward())


def check_the_programs_own_checkpointing():
    for reentrant in (False, True):

        def step(model, x, reentrant=reentrant):
            model[2](checkpoint(model[:2], x.requires_grad_(), use_reentrant=reentrant)).mean().backward()

        same_weights(lambda: nn.Sequential(*[nn.Sequential(*stack()()) for _ in range(3)]), step)


def check_a_flat_sequential_with_layers_that_work_in_place():
    def make():
        layers = [[nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(True), nn.Dropout(0.1)] for _ in range(9)]
        return nn.Sequential(*sum(layers, []))

    _, model = same_weights(make, shape=(4, 8, 16, 16))
    assert kept_share(model, lambda model, x: model(x).mean(), (4, 8, 16, 16)) < 0.3


def check_pytorchs_own_transformer():
    def step(model, x):
        model(x, x, tgt_mask=model.generate_square_subsequent_mask(5)).square().mean().backward()

    same_weights(lambda: nn.Transformer(8, 2, 3, 3, 16, batch_first=True), step, (2, 5, 8))


def check_a_lazy_module():
    same_weights(through(lambda: nn.LazyLinear(32)))


class Towers(nn.Module):
    class Tower(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = stack(count=6)()

        def forward(self, x):
            return self.blocks(x)

    def __init__(self):
        super().__init__()
        self.left, self.right = self.Tower(), self.Tower()

    def score(self, x):
        return (self.left(x) * self.right(x)).mean()


def check_the_blocks_are_inside_the_towers():
    _models = same_weights(Towers, lambda model, x: model.score(x).backward())
    same([block.name for block in recompute.uses], ["Block"] * 12)


HIDDEN = torch.Generator()
LOSSES, CALLS = [], 0


def check_a_global_generator_is_stopped():
    is_stopped(stack(lambda _, hidden: hidden * torch.rand(6, 32, generator=HIDDEN)), "other numbers")


def check_hidden_state_that_begins_later_is_stopped():
    def middle(block, hidden):
        block.calls += 1
        return hidden + (block.calls == 3) * torch.rand(32, generator=HIDDEN)

    is_stopped(stack(middle, calls=int), "other numbers")


def check_a_loss_that_is_handed_to_a_global_list_is_stopped():
    is_stopped(stack(lambda _, hidden: LOSSES.append(hidden.square().mean()) or hidden), "something outside")


class Counting(Block):
    def forward(self, x):
        global CALLS
        CALLS += 1
        return super().forward(x)


def check_a_global_counter_is_stopped():
    is_stopped(lambda: nn.Sequential(Counting(), Counting(), Counting()), "changes CALLS")


if __name__ == "__main__":
    checks.main()
