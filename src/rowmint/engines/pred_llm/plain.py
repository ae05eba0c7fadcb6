"""The paper's way to write a row: "Age is 25, Job is Admin, Income is Low," in the tokenizer's own tokens."""

from collections import Counter
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.pred_llm.backbone import Pretrained

Spelling = list[tuple[list[int], list[list[int]]]]  # for each field, the tokens of its phrase and of each value

PAD = -1
TOKENS_AT_ONCE = 16_384


def spell(pretrained: Pretrained, fields: list[Field]) -> tuple[Spelling, Tensor]:
    """The fields' tokens, numbered within the table's own vocabulary, and that vocabulary's embeddings."""
    [comma], numbers = pretrained.tokens([","]), dict[int, int]()

    def renumber(tokens: list[int]) -> list[int]:
        return [numbers.setdefault(token, len(numbers)) for token in tokens]

    spelling = []
    for field in fields:
        # Only the end of a value is a comma and no two are alike, so that each is one path through a tree.
        seen, values = Counter[tuple[int, ...]](), []
        for tokens in pretrained.tokens([" " + label.replace(",", ";") for label in field.labels()]):
            twins = seen[tuple(tokens)] = seen[tuple(tokens)] + 1
            [mark] = pretrained.tokens([f" ({twins})"]) if twins > 1 else [[]]
            values.append(renumber(tokens + mark + comma))
        spelling.append((renumber(pretrained.tokens([f" {field.name} is"])[0]), values))
    return spelling, pretrained.embeddings[list(numbers)]


class PlainWriter(nn.Module):
    def __init__(self, backbone: Any, spelling: Spelling) -> None:
        super().__init__()
        self.backbone, self.spelling = backbone, spelling
        self.cells = [phrase + value for phrase, values in spelling for value in values]
        self.length = sum(len(phrase) + max(map(len, values)) for phrase, values in spelling)
        self.embeddings = nn.Parameter(torch.zeros(max(map(max, self.cells)) + 1, backbone.config.hidden_size))

    def forward(self, codes: Tensor, orders: Tensor) -> Tensor:
        """Each cell's negative log likelihood, phrase included, with each row written in its own order."""
        tokens, owners = self._sentences(codes, orders)
        hidden = self.backbone(inputs_embeds=F.embedding(tokens.clamp_min(0), self.embeddings), use_cache=False)
        logits = self._logits(hidden.last_hidden_state[:, :-1])
        losses = F.cross_entropy(logits.transpose(1, 2), tokens[:, 1:], ignore_index=PAD, reduction="none")
        return losses.new_zeros(codes.shape).scatter_add(1, owners[:, 1:], losses)

    def ask(self, codes: Tensor, order: list[int], field: int, temperature: float) -> Tensor:
        """The logits of a field after each row's known cells. Only tokens that go on to a valid value compete."""
        tree = Tree(*self.spelling[field])
        orders = codes.new_tensor(order).expand(len(codes), -1)
        prompts, _ = self._sentences(codes, orders)
        parts = prompts.split(max(1, TOKENS_AT_ONCE // (prompts.shape[1] + len(tree.nodes))))
        return torch.cat([tree.chances(self._tree_logits(part, tree) / temperature) for part in parts], 1) * temperature

    def walk(self, order: list[int], rows: int, temperature: float) -> "PlainWalk":
        return PlainWalk(self, order, rows, temperature)

    def _tree_logits(self, prompts: Tensor, tree: "Tree") -> Tensor:
        """One pass over the prompts and every node of the tree. A node sees the prompt and its own ancestors."""
        rows, length = prompts.shape
        nodes = prompts.new_tensor([node[-1] for node in tree.nodes]).expand(rows, -1)
        depths = prompts.new_tensor([len(node) - 1 for node in tree.nodes])
        tokens, real = torch.cat([prompts, nodes], 1), prompts != PAD
        positions = torch.cat([(real.cumsum(1) - 1).clamp_min(0), real.sum(1, keepdim=True) + depths], 1)
        sees = torch.ones(tokens.shape[1], tokens.shape[1], dtype=torch.bool, device=tokens.device).tril()
        sees[length:, length:] = sees.new_tensor(tree.ancestry)
        mask = (sees & (tokens != PAD)[:, None]) | torch.eye(len(sees), dtype=torch.bool, device=tokens.device)
        hidden = self.backbone(
            inputs_embeds=F.embedding(tokens.clamp_min(0), self.embeddings),
            attention_mask=mask[:, None],
            position_ids=positions,
            use_cache=False,
        )
        return self._logits(hidden.last_hidden_state[:, length:])

    def _logits(self, hidden: Tensor) -> Tensor:
        with torch.autocast(hidden.device.type, enabled=False):  # they lie near -100, too coarse in bfloat16
            return hidden.float() @ self.embeddings.T

    def _sentences(self, codes: Tensor, orders: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens of each row's known cells, padded at the end, and the field that each belongs to."""
        rows = [
            [
                (token, field)
                for field in order
                if row[field] != UNKNOWN
                for token in self.spelling[field][0] + self.spelling[field][1][row[field]]
            ]
            for row, order in zip(codes.tolist(), orders.tolist())
        ]
        longest = max(1, *map(len, rows))
        tokens, owners = codes.new_tensor([row + [(PAD, 0)] * (longest - len(row)) for row in rows]).unbind(2)
        return tokens, owners


class Tree:
    """A field's phrase and values as paths of tokens. Only the forks, and the way to them, need the model."""

    def __init__(self, phrase: list[int], values: list[list[int]]) -> None:
        self.size, self.forks = len(values), dict[tuple[int, ...], dict[int, list[int]]]()
        for code, value in enumerate(values):
            for depth, token in enumerate(value):
                self.forks.setdefault((*phrase, *value[:depth]), {}).setdefault(token, []).append(code)
        self.forks = {path: branches for path, branches in self.forks.items() if len(branches) > 1}
        self.nodes = sorted({path[:end] for path in self.forks for end in range(1, len(path) + 1)})
        self.ancestry = [[node[: len(other)] == other for other in self.nodes] for node in self.nodes]

    def chances(self, logits: Tensor) -> Tensor:
        """Each value's log chance, from the logits after each node."""
        total = logits.new_zeros(self.size, len(logits))
        for path, branches in self.forks.items():
            for chance, codes in zip(
                logits[:, self.nodes.index(path), list(branches)].log_softmax(1).T, branches.values()
            ):
                total[codes] += chance
        return total


class PlainWalk:
    def __init__(self, writer: PlainWriter, order: list[int], rows: int, temperature: float) -> None:
        self.writer, self.order, self.temperature, self.step = writer, order, temperature, 0
        self.codes = torch.full((rows, len(writer.spelling)), UNKNOWN, device=writer.embeddings.device)

    def logits(self) -> Tensor:
        return self.writer.ask(self.codes, self.order[: self.step], self.order[self.step], self.temperature)

    def write(self, codes: Tensor) -> None:
        self.codes[:, self.order[self.step]] = codes
        self.step += 1
