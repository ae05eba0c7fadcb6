"""Fitting the GAN, and drawing from it."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from rowmint.engines.base import Engine, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws, logit_bias, stratified
from rowmint.engines.metgan.classifier import Classifier
from rowmint.engines.metgan.encoding import Encoding, numeric_fields
from rowmint.engines.metgan.modes import Modes
from rowmint.engines.metgan.networks import Critic, Generator
from rowmint.engines.metgan.sampler import GanSampler
from rowmint.engines.metgan.task import AdversarialTraining
from rowmint.engines.options import MeTGAN
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Purpose, Run, rebuild, torch_generator, train, weights_of

BATCH_ROWS = 2048  # it bounds the memory of the generator's slots
CALIBRATION_ROWS = 16_384  # enough to measure a share to within half a point
CALIBRATION_ROUNDS = 30  # a generator's choices are sharp, so they answer slowly to a bias
MIN_START_SHARE = 1e-4  # so that every choice can be made at the start


class MeTGANEngine(Engine[MeTGAN]):
    small_operations = True

    encoding: Encoding
    generator: Generator
    classifier: Classifier | None

    @property
    def sampler(self) -> GanSampler:
        return GanSampler(self.generator, self.encoding, self.hardware, Draws(self.options.draws))

    def _batch_rows(self) -> int:
        return BATCH_ROWS

    def _fit(self, data: Dataset, run: Run) -> None:
        options, rng, counts = self.options, run.rng(Purpose.FIT), data.counts(self.fields)
        numeric = numeric_fields(self.fields, counts, options)
        modes = {at: Modes.fit(self.fields[at], counts[at], options.modes, options.ranked, rng) for at in numeric}
        self.encoding = Encoding(counts, modes, options.embedding or 0)
        trained, held_back = data.split(rng)
        self.classifier = None if self.label is None else Classifier.fit(trained, held_back, self.fields, rng, run)

        self.generator, critic = self._new_networks(torch_generator(run.rng(Purpose.FIT)))
        trained = trained if options.average else data
        task = AdversarialTraining(self.generator, critic, self.encoding, self.label, options, trained, held_back, run)
        train(task, run)
        if options.calibrate:
            self._calibrate(rng)
        if self.classifier:
            drawn = np.concatenate([self.sampler.draw(BATCH_ROWS, rng) for _ in range(CALIBRATION_ROWS // BATCH_ROWS)])
            self.classifier = self.classifier.calibrated(drawn)

    def _new_networks(self, random: torch.Generator) -> tuple[Generator, Critic]:
        generator, critic = Generator(self.encoding), Critic(self.encoding, self.options.pack)
        generator.initialise(random)
        critic.initialise(random)
        if self.options.calibrate:
            log_shares = [np.log(shares + MIN_START_SHARE) for shares in self.encoding.choice_shares()]
            generator.add_logit_bias([torch.from_numpy(each).float() for each in log_shares])
        return generator.to(self.hardware.device), critic.to(self.hardware.device)

    def _calibrate(self, rng: np.random.Generator) -> None:
        """Bring each choice, and then each number's bins, to their real shares."""
        encoding = self.encoding
        outputs = self.sampler.outputs(self.sampler.conditions(CALIBRATION_ROWS, rng), rng)
        logits = outputs.logits.split(encoding.choice_sizes)
        shares = [self.hardware.tensor(each, torch.float32) for each in encoding.choice_shares()]
        biases = [logit_bias(*pair, CALIBRATION_ROUNDS) for pair in zip(logits, shares)]
        self.generator.add_logit_bias([bias[:, 0] for bias in biases])

        modes = {}
        for choice, (at, offsets) in enumerate(zip(encoding.numeric, outputs.offsets.cpu()), len(encoding.small)):
            drawn = stratified(logits[choice] + biases[choice], rng).cpu().numpy()
            modes[at] = encoding.modes[at].calibrated(drawn, offsets.numpy(), encoding.counts[at])
        self.encoding = replace(encoding, modes=modes)

    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        """The rarest wanted category is the generator's condition, and rows that miss the rest are turned down."""
        encoding, sampler, conditions = self.encoding, self.sampler, None
        steerable = [at for at in wanted if at in encoding.categorical]
        steered = min(steerable, key=lambda at: encoding.counts[at] @ wanted[at], default=None)
        if steered is not None:
            categories = sampler.draws.indices((encoding.counts[steered] + 1e-9) * wanted[steered], rows, rng)
            conditions = encoding.first_condition[steered] + categories
        codes = sampler.draw(rows, rng, conditions)
        if self.classifier and self.options.label == "classifier" and steered != self.label:
            codes[:, -1] = self.classifier.draw(codes, sampler.draws, rng)

        acceptance = np.ones(rows)
        for at, weights in wanted.items():
            acceptance *= (weights > 0 if at == steered else weights / weights.max())[codes[:, at]]
        return codes[rng.random(rows) < acceptance]

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        arrays = prefixed("network", weights_of(self.generator)) | {"counts": np.concatenate(self.encoding.counts)}
        for number, modes in enumerate(self.encoding.modes.values()):
            arrays |= prefixed(f"modes.{number}", asdict(modes))
        return {}, arrays | (self.classifier.save() if self.classifier else {})

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        counts = np.split(arrays["counts"], np.cumsum([field.size for field in self.fields])[:-1])
        numeric = numeric_fields(self.fields, counts, self.options)
        modes = {at: Modes(**under(f"modes.{number}", arrays)) for number, at in enumerate(numeric)}
        self.encoding = Encoding(counts, modes, self.options.embedding or 0)
        self.classifier = Classifier.load(arrays, self.fields)
        self.generator = rebuild(lambda: Generator(self.encoding), under("network", arrays)).to(self.hardware.device)
