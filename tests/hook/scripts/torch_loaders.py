"""`hook: scale` and PyTorch's DataLoader."""

import pickle

import checks
import torch
from checks import same, scaled
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, IterableDataset, RandomSampler

DATA = list(range(20))


def sizes(loader):
    return [len(batch) for batch in loader]


class Loader(DataLoader):
    def __init__(self, size):
        super().__init__(DATA, size, True)


class Stream(IterableDataset):
    def __iter__(self):
        return iter(DATA)


def check_it_only_observes_without_a_cap():
    with scaled() as notes:
        for _ in range(2):
            same(sizes(DataLoader(DATA, batch_size=8, shuffle=True)), [8, 8, 4])
        same(sizes(DataLoader(DATA, 16)), [16, 4])
    same(notes["loader"], (8, 20))  # The one that shuffles.


def check_it_caps():
    with scaled(5):
        for loader in (DataLoader(DATA, batch_size=8), DataLoader(DATA, 9), Loader(10), DataLoader(Stream(), 11)):
            same((sizes(loader), loader.batch_size), ([5] * 4, 5))
        same(len(DataLoader(DATA, 8)), 4)
        same(sizes(DataLoader(DATA, 4)), [4] * 5)


def check_samplers():
    with scaled(5):
        batches = BatchSampler(RandomSampler(DATA), 6, False)
        for _ in range(2):
            same(sizes(DataLoader(DATA, batch_sampler=batches)), [5] * 4)
        same(sizes(DataLoader(DATA, 7, sampler=DistributedSampler(DATA, 2, 0))), [5, 5])
        same(sizes(DataLoader(torch.tensor(DATA), None, sampler=BatchSampler(RandomSampler(DATA), 9, False))), [5] * 4)


def check_other_batching_is_left_alone():
    class Mine(BatchSampler):
        pass

    with scaled(5):
        same(sizes(DataLoader(DATA, batch_sampler=Mine(DATA, 10, False))), [10, 10])
        same(sizes(DataLoader(DATA, batch_sampler=[DATA])), [20])
        same(list(DataLoader(DATA, batch_size=None)), DATA)


def check_a_capped_loader_pickles():
    with scaled(5):
        same(sizes(pickle.loads(pickle.dumps(Loader(10)))), [5] * 4)


if __name__ == "__main__":
    checks.main()
