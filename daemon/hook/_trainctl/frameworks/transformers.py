"""The tasks for Transformers' Trainer, whose arguments a script may fix in its code."""

import os

from _trainctl import Any, attempt, change, check, load, on_import
from _trainctl.observer import record, training
from _trainctl.patching import Call, adjusted, on_call, replace

# These trainers' losses draw on the whole batch in ways that do not show at the first step.
COUPLED = ("KTO", "BCO")

unused_checkpoint = [os.environ.get("TRAINCTL_CHECKPOINT")]


@on_call("cpu_mode", "transformers.training_args", "TrainingArguments.__post_init__")
def use_cpu(call):
    # type: (Call) -> None
    arguments = call.args[0]
    replace(arguments, "use_cpu" if hasattr(arguments, "use_cpu") else "no_cuda", True)
    for name in ("fp16", "bf16", "tf32", "fp16_full_eval", "bf16_full_eval", "use_mps_device"):
        if getattr(arguments, name, None):
            setattr(arguments, name, False)
    if getattr(arguments, "ddp_backend", None) == "nccl":
        arguments.ddp_backend = "gloo"


@on_import("cpu_mode", "transformers.modeling_utils")
def load_onto_cpu(module):
    # type: (Any) -> None
    def move(call):
        # type: (Call) -> None
        places = call.get("device_map")
        if isinstance(places, dict):
            call.set("device_map", {part: place if place == "disk" else "cpu" for part, place in places.items()})
        elif isinstance(places, int) or str(places).startswith(("cuda", "mps")):
            call.set("device_map", "cpu")

    model = module.PreTrainedModel
    model.from_pretrained = classmethod(adjusted(model.from_pretrained.__func__, move))


def adjust(arguments):
    # type: (Any) -> None
    """A script may assign to the arguments at any time until it trains, so this is done at three points."""
    size, own = arguments.per_device_train_batch_size, arguments.gradient_accumulation_steps
    if not change.text("inside") or not change.is_size(size) or not change.is_size(own):
        return
    arguments.per_device_train_batch_size = change.new_size(size)
    arguments.gradient_accumulation_steps = change.new_accumulation(size, own, is_asked_again=True)
    if change.is_size(arguments.per_device_eval_batch_size) and not hasattr(arguments, "num_generations"):
        arguments.per_device_eval_batch_size = change.new_size_for_evaluation(arguments.per_device_eval_batch_size)
    if change.text("offloads") and not arguments.eval_accumulation_steps:
        arguments.eval_accumulation_steps = 1
    if change.text("workers") and arguments.dataloader_num_workers == change.number("old_workers"):
        arguments.dataloader_num_workers = change.number("workers")


@on_call("change", "transformers.training_args", "TrainingArguments.__post_init__")
def adjust_when_made(call):
    # type: (Call) -> None
    arguments = call.args[0]
    if arguments.per_device_train_batch_size in (change.number("old_batch_size"), change.number("batch_size")):
        adjust(arguments)
        if getattr(arguments, "steps_per_generation", None):  # GRPO generates for this many batches at once.
            steps = change.count_of_batches("steps_per_generation", arguments.steps_per_generation, change.pieces())
            arguments.steps_per_generation = steps
    if arguments.dataloader_num_workers == 0 and change.text("workers") == "0":  # Trainer refuses these then.
        replace(arguments, "dataloader_prefetch_factor", None)
        replace(arguments, "dataloader_persistent_workers", False)


@on_call("change", "transformers.trainer", "Trainer.__init__")
def adjust_when_given(call):
    # type: (Call) -> None
    if call.get("args") is not None:
        adjust(call.get("args"))


@on_call("observe", "transformers.trainer", "Trainer.train")
def begin(call):
    # type: (Call) -> None
    trainer, arguments = call.args[0], call.args[0].args
    training.begin_stage("Trainer")
    adjust(arguments)
    training.plan(arguments.per_device_train_batch_size, arguments.gradient_accumulation_steps, arguments.world_size)
    change.count_of_batches("steps_per_generation", getattr(arguments, "steps_per_generation", None), 1)
    if call.get("resume_from_checkpoint") not in (None, False):
        record.note("resumes", 1)
    if call.get("trial") is None and not getattr(arguments, "save_only_model", False):
        folder = training.as_glob(arguments.output_dir)
        record.note("checkpoints", ["trainer_state.json", os.path.join(folder, "checkpoint-*")])
    if change.text("split"):
        try_first_step(trainer)


@on_call("change", "transformers.trainer", "Trainer._inner_training_loop")
def keep_new_size(call):
    # type: (Call) -> None
    """Transformers 4 takes the size from the checkpoint that it resumes from, and 5 from when the Trainer was made."""
    trainer = call.args[0]
    if change.text("batch_size") and not trainer.args.auto_find_batch_size:
        trainer._train_batch_size = trainer.args.train_batch_size
        call.set("batch_size", trainer.args.train_batch_size)


@on_call("observe", "transformers.trainer_callback", "CallbackHandler.on_train_begin")
def note_plan(call):
    # type: (Call) -> None
    training.plan_updates(call.get("state").max_steps)


@on_call("observe", "transformers.trainer_callback", "CallbackHandler.on_save")
def note_checkpoint(call):
    # type: (Call) -> None
    training.note_saved(os.path.join(call.get("args").output_dir, "checkpoint-%d" % call.get("state").global_step))


def try_first_step(trainer):
    # type: (Any) -> None
    original = trainer.training_step

    def first_step(model, inputs, *args, **kwargs):
        # type: (Any, Any, *Any, **Any) -> Any
        del trainer.training_step
        attempt("the trial of its loss", weigh_loss, trainer, inputs, list(args) + list(kwargs.values()))
        return original(model, inputs, *args, **kwargs)

    if "training_step" not in vars(trainer):
        trainer.training_step = first_step


class Probe(object):
    """Runs the Trainer's own step up to its backward pass."""

    def __init__(self, trainer):
        # type: (Any) -> None
        self.trainer = trainer
        self.is_divided = False  # By the number of batches in the update.

    def loss(self, inputs, counts):
        # type: (Any, list[Any]) -> Any
        trainer, computed, given = self.trainer, [], []
        compute = trainer.compute_loss

        def compute_loss(*args, **kwargs):
            # type: (*Any, **Any) -> Any
            loss = compute(*args, **kwargs)
            computed.append(float(loss.detach().mean()))
            return loss

        stand_ins = [
            (trainer, "compute_loss", compute_loss),
            (trainer.accelerator, "backward", lambda loss, **_: given.append(loss)),
            (trainer.model, "train", lambda mode=True: trainer.model),  # Dropout is off for the trial.
        ]
        own = [(vars(owner), name, vars(owner).get(name)) for owner, name, _ in stand_ins]
        try:
            for owner, name, function in stand_ins:
                vars(owner)[name] = function
            trainer.training_step(trainer.model, inputs, *counts)
        finally:
            for place, name, function in own:
                place.pop(name) if function is None else place.update({name: function})
        divisor = trainer.accelerator.gradient_accumulation_steps
        self.is_divided = abs(float(given[0].detach()) / divisor) < 0.75 * abs(computed[0])
        return given[0]


def weigh_loss(trainer, inputs, counts):
    # type: (Any, Any, list[Any]) -> None
    """Trainer counts on a model that takes `num_items_in_batch` to divide by it, and some, as BERT's classifier, do not."""
    pieces, trial = load("frameworks.pytorch.pieces"), load("frameworks.pytorch.trial")
    pieces.weight_of[0] = lambda share: 1.0
    arguments, model, probe = trainer.args, trainer.model, Probe(trainer)
    if any(word in cls.__name__ for cls in type(trainer).__mro__ for word in COUPLED):
        check.find("split", "its loss estimates a term from each batch, which is now smaller", ends=False)
    if trainer.is_deepspeed_enabled or getattr(trainer, "is_fsdp_enabled", False) or not hasattr(inputs, "keys"):
        check.doubt("its loss could not be tried on a part of a batch")
        return
    if not change.number("samples"):
        check.doubt("its data are a stream, whose batches may hold other samples")
    model.train()
    load("frameworks.pytorch.coupling").note_layers()
    is_rough = arguments.fp16 or arguments.bf16
    size = arguments.train_batch_size
    kind = trial.run(model, [trainer], inputs, size, lambda part, _: probe.loss(part, counts), is_rough)
    if not kind:
        kind = "sum" if divides_by_count(probe, inputs, counts) else "mean"

    def weight_of(share):
        # type: (float) -> float
        batches = getattr(trainer, "current_gradient_accumulation_steps", arguments.gradient_accumulation_steps)
        undoing = float(batches) / change.divide_up(batches, change.pieces()) if probe.is_divided else 1.0
        return undoing * (share if kind == "mean" else 1.0)

    pieces.weight_of[0] = weight_of


def divides_by_count(probe, inputs, counts):
    # type: (Probe, Any, list[Any]) -> bool
    trial, model = load("frameworks.pytorch.trial"), probe.trainer.model
    snapshot = trial.Snapshot(list(model.modules()) + [probe.trainer])
    try:
        with trial.undisturbed(model), __import__("torch").no_grad():
            losses = [
                abs(float(probe.loss(trial.take(inputs, -1, slice(0)), [each and each * times for each in counts])))
                for times in (1, 1000)
            ]
    finally:
        snapshot.restore()
    return losses[1] < losses[0] / 30


@on_call("resume", "transformers.trainer", "Trainer.train")
def resume(call):
    # type: (Call) -> None
    """Trainer obeys --resume_from_checkpoint only if the script hands the flag's value to `train`."""
    checkpoint = unused_checkpoint.pop() if unused_checkpoint else None  # A later call is a new stage, not resumed.
    if not checkpoint or call.get("trial") is not None:
        return
    is_given = getattr(call.args[0].args, "resume_from_checkpoint", None) == checkpoint
    if (is_given and call.get("resume_from_checkpoint") is None) or change.is_to_resume():
        call.set("resume_from_checkpoint", checkpoint)
