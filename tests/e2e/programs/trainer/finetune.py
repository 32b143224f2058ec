"""Fine-tunes the last block of a GPT-2 on the lines of a text file, in their order."""

from dataclasses import dataclass
from pathlib import Path

from torch.utils.data import SequentialSampler
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
)


@dataclass
class Arguments:
    model_name_or_path: str
    train_file: str


class CurriculumTrainer(Trainer):
    def _get_train_sampler(self, train_dataset=None):
        return SequentialSampler(self.train_dataset)


def main():
    args, training_args = HfArgumentParser((Arguments, TrainingArguments)).parse_args_into_dataclasses()
    tokenizer = AutoTokenizer.from_pretrained(args.model_name_or_path)
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(args.model_name_or_path)
    model.requires_grad_(False)
    model.transformer.h[-1].requires_grad_(True)
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)

    def collate(examples):
        print(f"batch of {len(examples)}")
        return collator(examples)

    dataset = [tokenizer(line) for line in Path(args.train_file).read_text().splitlines()]
    trainer = CurriculumTrainer(model, training_args, data_collator=collate, train_dataset=dataset)
    trainer.train()
    trainer.save_state()


if __name__ == "__main__":
    main()
