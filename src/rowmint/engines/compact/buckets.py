"""Fields of about one size are padded into a bucket, so that a few batched products serve a table of any width."""

from itertools import accumulate

import numpy as np

# The padding that a bucket may gain by taking one more field: a few codes in all, or fewer for each of many fields.
MAX_PADDING, MAX_PADDING_PER_FIELD = 256, 8


class Buckets:
    """Inside the network, fields stand in slots: bucket after bucket, with the own fields' before the context's."""

    def __init__(self, sizes: list[int], n_context: int) -> None:
        self.sizes, self.n_context, self.n_own = sizes, n_context, len(sizes) - n_context
        self.own = _bucketed(sizes, range(n_context, len(sizes)))  # the fields of each bucket
        self.context = _bucketed(sizes, range(n_context))
        buckets = self.own + self.context
        self.field_in = [field for bucket in buckets for field in bucket]  # by slot
        self.slot_of = np.argsort(self.field_in).tolist()  # by field
        padded_sizes = [self.padded_size(bucket) for bucket in buckets for _ in bucket]
        self.first_token = [0, *accumulate(padded_sizes)][:-1]  # by slot: its first row in the embedding table

    def padded_size(self, bucket: list[int]) -> int:
        return self.sizes[bucket[-1]]


def _bucketed(sizes: list[int], fields: range) -> list[list[int]]:
    """Each bucket runs from its smallest field to its largest."""
    buckets: list[list[int]] = []
    for field in sorted(fields, key=sizes.__getitem__):
        last = buckets[-1] if buckets else []
        padding = sum(sizes[field] - sizes[other] for other in last)
        if last and padding <= max(MAX_PADDING, MAX_PADDING_PER_FIELD * len(last)):
            last.append(field)
        else:
            buckets.append([field])
    return buckets
