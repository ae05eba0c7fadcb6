"""Each engine's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from rowmint.errors import RowmintError, unknown


class Options(BaseModel):
    """An engine's settings. They are checked when they are given, and cannot be altered afterwards."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    implementation: ClassVar[str]  # imported only when it is needed
    sampling: ClassVar[frozenset[str]] = frozenset({"draws"})  # the options that may change after fitting
    takes_context: ClassVar[bool] = False  # whether the engine can draw rows given the codes of other rows

    draws: Literal["stratified", "independent"] = "stratified"
    precision: Literal["auto", "bf16", "float32"] = "auto"

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            option = fault["loc"][0]
            if fault["type"] == "extra_forbidden":
                raise unknown(f"{self.name} option", option, type(self).model_fields) from None
            raise RowmintError(f"The option {option} cannot be {fault['input']!r}. {fault['msg']}.") from None

    def changed(self, **options: Any) -> Self:
        """A copy with some options set anew."""
        return type(self)(**self.model_dump() | options)

    @classmethod
    def paper(cls, **options: Any) -> Self:
        """The settings of the engine's paper, if it has one."""
        raise RowmintError(f"The {cls.name} engine has no paper preset. Use pred-llm or metgan.")


class Compact(Options):
    """The default engine: a small network that is trained from nothing in seconds.

    Args:
        steps: The most training steps. By default they follow the table's size, as `batch` and `width` do.
        batch: The rows in a step.
        width: The size of the network's embeddings and hidden vectors, from 8 to 4096.
        temperature: Below 1, every cell leans to its likelier values. It can change after fitting.
        label_temperature: The same for the label alone, keeping the classes' shares. It can change after fitting.
        draws: "stratified" keeps each column's shares closer to the model's than chance would. "independent" lets them
            vary by chance, as simulations and bootstraps need. It can change after fitting.
        precision: Of matrix products: "bf16", "float32", or "auto" for bfloat16 where the hardware has it.
    """

    name = "compact"
    implementation = "rowmint.engines.compact:CompactEngine"
    sampling = Options.sampling | {"temperature", "label_temperature"}
    takes_context = True

    steps: PositiveInt | None = None
    batch: PositiveInt | None = None
    width: int | None = Field(None, ge=8, le=4096)
    temperature: PositiveFloat = 1.0
    label_temperature: PositiveFloat = 1.0


class PredLLM(Options):
    """A pretrained language model, fine-tuned to write rows with the label last. It needs the `llm` extra.

    `start`, `label` and the two temperatures can change after fitting.

    Args:
        model: A causal language model's name on the Hugging Face hub, or its folder.
        pretrained: False starts from random weights.
        tokens: How a row is written. "plain" is the tokenizer's own tokens. "phrase" has one token for each
            ", column is" and one for each value. "cell" adds each value to the next phrase, for one position a cell.
        permutation: "x" shuffles the features in training and keeps the target last; "xy" shuffles the target too.
        start: "each_feature" lets each feature start an equal share of the new rows; "target" starts all from a label.
        label: "llm" queries the label given all features, "none" keeps the one that the row was written with, and
            "classifier" draws it from boosted trees.
        epochs: Train this long on all rows. By default training stops early, by the loss on held-back people.
        batch: The sentences in a step.
        rate: The learning rate, by default 1e-4.
        temperature: Below 1, every cell leans to its likelier values.
        label_temperature: The same for the label alone, keeping the classes' shares.
        calibrate: Bring each column to its real shares.
        draws: "stratified" keeps each column's shares closer to the model's than chance would. "independent" lets them
            vary by chance, as simulations and bootstraps need. It can change after fitting.
        precision: Of matrix products: "bf16", "float32", or "auto" for bfloat16 where the hardware has it.
    """

    name = "pred-llm"
    implementation = "rowmint.engines.pred_llm:PredLLMEngine"
    sampling = Compact.sampling | {"start", "label"}

    model: str = "distilbert/distilgpt2"
    pretrained: bool = True
    tokens: Literal["cell", "phrase", "plain"] = "cell"
    permutation: Literal["x", "xy"] = "x"
    start: Literal["each_feature", "target"] = "each_feature"
    label: Literal["llm", "none", "classifier"] = "llm"
    epochs: PositiveInt | None = None
    batch: PositiveInt = 32
    rate: PositiveFloat | None = None
    temperature: PositiveFloat = 1.0
    label_temperature: PositiveFloat = 1.0
    calibrate: bool = True

    @classmethod
    def paper(cls, **options: Any) -> Self:
        """The settings of Nguyen et al., with any `options` in their place."""
        settings: dict[str, Any] = {
            "tokens": "plain",
            "epochs": 50,
            "batch": 32,
            "rate": 5e-5,
            "temperature": 0.7,
            "calibrate": False,
            "draws": "independent",
        }
        return cls(**settings | options)


class MeTGAN(Options):
    """A conditional GAN that stays small on high-cardinality columns. It cannot complete, impute or predict.

    Args:
        epochs: Passes over the table. By default the length of training follows the table's size.
        steps: The generator's steps, in place of `epochs`.
        batch: The rows in a step.
        pack: The rows that the critic scores together.
        critic_steps: The critic's steps for each of the generator's.
        rate: The learning rate of both networks.
        modes: The most modes of a number.
        levels: A number with no more values than this is learnt as a category.
        embedding: The slots that a column of over 100 categories takes. None gives the paper's networks and losses.
        moments: The weight of a loss on the products between columns. 0 leaves it out.
        label: "classifier" draws the target from boosted trees on the generated features, and "generator" keeps the
            generated one. It can change after fitting.
        ranked: Take a number's spikes and even slices of its ranks as its modes, in place of a Bayesian mixture.
        average: Keep the averaged generator whose dependence best matches held-back rows, in place of the last one.
        calibrate: Start each column at its real shares, and bring it back to them after training.
        draws: "stratified" keeps each column's shares closer to the model's than chance would. "independent" lets them
            vary by chance, as simulations and bootstraps need. It can change after fitting.
        precision: Of matrix products: "bf16", "float32", or "auto" for bfloat16 where the hardware has it.
    """

    name = "metgan"
    implementation = "rowmint.engines.metgan:MeTGANEngine"
    sampling = Options.sampling | {"label"}

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    batch: int = Field(500, ge=2)
    pack: PositiveInt = 10
    critic_steps: PositiveInt = 1
    rate: PositiveFloat = 2e-3
    modes: int = Field(10, ge=1, le=100)
    levels: int = Field(20, ge=0)
    embedding: PositiveInt | None = 32
    moments: float = Field(100, ge=0)
    label: Literal["generator", "classifier"] = "classifier"
    ranked: bool = True
    average: bool = True
    calibrate: bool = True

    @classmethod
    def paper(cls, **options: Any) -> Self:
        """The settings of Singh et al., with any `options` in their place."""
        settings: dict[str, Any] = {
            "epochs": 300,
            "critic_steps": 5,
            "rate": 2e-4,
            "levels": 0,
            "embedding": None,
            "moments": 0,
            "label": "generator",
            "ranked": False,
            "average": False,
            "calibrate": False,
            "draws": "independent",
        }
        return cls(**settings | options)


class Marginals(Options):
    """The engine that `epsilon` selects: a mixture that is fitted to noisy marginals. It needs the `dp` extra.

    Args:
        components: Of the mixture. More can follow more marginals, and take longer.
        steps: Of training, once every marginal is measured.
        draws: "stratified" keeps each column's shares closer to the model's than chance would. "independent" lets them
            vary by chance, as simulations and bootstraps need. It can change after fitting.
        precision: Has no effect, since this engine always computes in float32 on the CPU.
    """

    name = "marginals"
    implementation = "rowmint.engines.marginal:MarginalEngine"

    components: int = Field(256, ge=1, le=4096)
    steps: PositiveInt = 400


ENGINES: dict[str, type[Options]] = {each.name: each for each in (Compact, PredLLM, MeTGAN, Marginals)}


def options_for(
    engine: str | Options | None, settings: Mapping[str, Any] | None = None, is_private: bool = False
) -> Options:
    """The options of an engine given by name, or of the default one, with `preset=paper` and other settings applied."""
    if engine is None:
        engine = (Marginals if is_private else Compact).name
    if isinstance(engine, Options):
        return engine
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    settings = dict(settings or {})
    preset = settings.pop("preset", "default")
    if preset not in ("default", "paper"):
        raise unknown("preset", preset, ["default", "paper"])
    return (ENGINES[engine].paper if preset == "paper" else ENGINES[engine])(**settings)
