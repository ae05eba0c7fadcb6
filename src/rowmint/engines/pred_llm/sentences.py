"""The paper's way to write a row: "Age is 25, Job is Admin, Income is Low," in the tokenizer's own tokens."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.pred_llm.pretrained import Pretrained
from rowmint.engines.pred_llm.token_layers import TokenLayers

Spelling = list[tuple[list[int], list[list[int]]]]  # for each field, the tokens of its phrase and of each value

PAD = -1
TOKENS_AT_ONCE = 16_384  # it bounds the memory of attention


def tokenise(pretrained: Pretrained, fields: list[Field]) -> tuple[Spelling, list[int]]:
    """The fields' tokens, numbered within the table's own vocabulary, and what the tokenizer calls each."""
    [comma] = pretrained.tokens([","])
    numbers: dict[int, int] = {}

    def renumber(tokens: list[int]) -> list[int]:
        return [numbers.setdefault(token, len(numbers)) for token in tokens]

    spelling = []
    for field in fields:
        # Only the end of a value is a comma and no two are alike, so that each is one path through a trie.
        seen, values = Counter[tuple[int, ...]](), []
        for tokens in pretrained.tokens([" " + label.replace(",", ";") for label in field.labels()]):
            seen[tuple(tokens)] += 1
            if (repeat := seen[tuple(tokens)]) > 1:
                tokens = tokens + pretrained.tokens([f" ({repeat})"])[0]
            values.append(renumber(tokens + comma))
        spelling.append((renumber(pretrained.tokens([f" {field.name} is"])[0]), values))
    return spelling, list(numbers)


def attend(backbone: Any, inputs: Tensor, sees: Tensor, positions: Tensor) -> Tensor:
    """The hidden states of `inputs` (rows, positions, width), where `sees` (rows, positions, positions) is the mask."""
    mask = inputs.new_zeros(sees.shape).masked_fill(~sees, -torch.inf)[:, None]
    output = backbone(inputs_embeds=inputs, attention_mask=mask, position_ids=positions, use_cache=False)
    return output.last_hidden_state


class SentenceModel(nn.Module):
    def __init__(self, backbone: Any, token_layers: TokenLayers, spelling: Spelling) -> None:
        super().__init__()
        self.backbone, self.token_layers, self.spelling = backbone, token_layers, spelling
        self.length = sum(len(phrase) + max(map(len, values)) for phrase, values in spelling)  # of the longest row
        self.sizes = [len(values) for _, values in spelling]
        self.tries = [Trie(phrase, values) for phrase, values in spelling]

    def forward(self, codes: Tensor, orders: Tensor) -> Tensor:
        """(rows, fields): each cell's negative log likelihood, phrase included, with a row of `orders` for each row."""
        tokens, field_of_token = self._sentences(codes, orders)
        output = self.backbone(inputs_embeds=self.token_layers.inputs(tokens.clamp_min(0)), use_cache=False)
        logits, following = self.token_layers.logits(output.last_hidden_state[:, :-1]), tokens[:, 1:]
        losses = F.cross_entropy(logits.flatten(0, 1), following.flatten(), ignore_index=PAD, reduction="none")
        return losses.new_zeros(codes.shape).scatter_add(1, field_of_token[:, 1:], losses.view_as(following))

    def logits(self, codes: Tensor, order: list[int], field: int, temperature: float) -> Tensor:
        """(codes, rows): a field's, after each row's known cells. Only tokens that go on to a valid value compete.

        The temperature applies to each token. The result is scaled back, since the sampler divides by it again.
        """
        trie = self.tries[field]
        prompts, _ = self._sentences(codes, codes.new_tensor(order).expand(len(codes), -1))
        parts = prompts.split(max(1, TOKENS_AT_ONCE // (prompts.shape[1] + len(trie.nodes))))
        tempered = [trie.log_probabilities(self._trie_logits(part, trie) / temperature) for part in parts]
        return torch.cat(tempered, 1) * temperature

    def _trie_logits(self, prompts: Tensor, trie: "Trie") -> Tensor:
        """(rows, nodes, tokens): one pass over the prompts and every node, which sees the prompt and its ancestors."""
        rows, length = prompts.shape
        nodes = prompts.new_tensor([node[-1] for node in trie.nodes]).expand(rows, -1)
        tokens = torch.cat([prompts, nodes], 1)  # (rows, positions)

        in_prompt, depths = prompts != PAD, prompts.new_tensor([len(node) - 1 for node in trie.nodes])
        positions = torch.cat([(in_prompt.cumsum(1) - 1).clamp_min(0), in_prompt.sum(1, keepdim=True) + depths], 1)

        itself = torch.eye(tokens.shape[1], dtype=torch.bool, device=tokens.device)
        sees = torch.ones_like(itself).tril()
        sees[length:, length:] = trie.ancestry.to(sees.device)
        mask = (sees & (tokens != PAD)[:, None]) | itself  # (rows, positions, positions)
        hidden = attend(self.backbone, self.token_layers.inputs(tokens.clamp_min(0)), mask, positions)
        return self.token_layers.logits(hidden[:, length:])

    def _sentences(self, codes: Tensor, orders: Tensor) -> tuple[Tensor, Tensor]:
        """(rows, positions): the tokens of each row's known cells, padded at the end, and the field of each."""
        sentences = []
        for row, order in zip(codes.tolist(), orders.tolist()):
            sentence = []
            for field in order:
                if row[field] != UNKNOWN:
                    phrase, values = self.spelling[field]
                    sentence += [(token, field) for token in phrase + values[row[field]]]
            sentences.append(sentence)
        longest = max(1, *map(len, sentences))
        tokens, fields = codes.new_tensor([each + [(PAD, 0)] * (longest - len(each)) for each in sentences]).unbind(2)
        return tokens, fields


class Trie:
    """A field's phrase and values as paths of tokens. Only the forks, and the way to them, need the model."""

    def __init__(self, phrase: list[int], values: list[list[int]]) -> None:
        self.size = len(values)
        branches: dict[tuple[int, ...], dict[int, list[int]]] = {}  # by path and next token: the codes that go there
        for code, value in enumerate(values):
            for depth, token in enumerate(value):
                branches.setdefault((*phrase, *value[:depth]), {}).setdefault(token, []).append(code)
        self.forks = {path: each for path, each in branches.items() if len(each) > 1}
        paths = sorted({path[:end] for path in self.forks for end in range(1, len(path) + 1)})
        self.nodes = {path: number for number, path in enumerate(paths)}

    @cached_property
    def ancestry(self) -> Tensor:
        """(nodes, nodes): whether the second is on the first's path."""
        ancestry = np.eye(len(self.nodes), dtype=bool)
        for path, number in self.nodes.items():
            if len(path) > 1:
                ancestry[number] |= ancestry[self.nodes[path[:-1]]]
        return torch.from_numpy(ancestry)

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """(codes, rows), from the logits after each node (rows, nodes, tokens)."""
        total = logits.new_zeros(self.size, len(logits))
        for path, branches in self.forks.items():
            by_branch = logits[:, self.nodes[path], list(branches)].log_softmax(1).T
            for log_probability, codes in zip(by_branch, branches.values()):
                total[codes] += log_probability
        return total
