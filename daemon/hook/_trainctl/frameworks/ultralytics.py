"""The observer's part for ultralytics, which sets its own accumulation so as to come near the batch `nbs`."""

from _trainctl import change
from _trainctl.observer import record, training
from _trainctl.patching import Call, on_call


@on_call("observe", "ultralytics.engine.trainer", "BaseTrainer.train")
def begin(call):
    # type: (Call) -> None
    trainer = call.args[0]
    training.begin_stage("ultralytics")
    if change.is_size(trainer.args.batch):  # Otherwise ultralytics measures what fits.
        if change.text("inside"):
            trainer.batch_size = trainer.args.batch = change.new_size(trainer.args.batch)
        training.plan(trainer.args.batch, None, 1)
        record.note("nominal_batch", trainer.args.nbs)
