"""Each engine's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from rowmint.errors import RowmintError, unknown


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    implementation: ClassVar[str]  # imported only when it is needed
    sampling: ClassVar[frozenset[str]] = frozenset()  # the options that may change after fitting
    takes_context: ClassVar[bool] = False  # whether the engine can draw rows given the codes of other rows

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
        return type(self)(**self.model_dump() | options)

    @classmethod
    def paper(cls, **options: Any) -> Self:
        raise RowmintError(f"The {cls.name} engine has no paper preset. Use pred-llm or metgan.")


class Compact(Options):
    """The default engine: a small network that is trained from nothing in seconds."""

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
    """A pretrained language model, fine-tuned to write rows with the label last."""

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
        settings: dict[str, Any] = {
            "tokens": "plain",
            "epochs": 50,
            "batch": 32,
            "rate": 5e-5,
            "temperature": 0.7,
            "calibrate": False,
        }
        return cls(**settings | options)


class MeTGAN(Options):
    """A conditional GAN that stays small on high-cardinality columns."""

    name = "metgan"
    implementation = "rowmint.engines.metgan:MeTGANEngine"
    sampling = frozenset({"label"})

    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    batch: int = Field(500, ge=2)
    pack: PositiveInt = 10
    critic_steps: PositiveInt = 1
    rate: PositiveFloat = 2e-3
    modes: int = Field(10, ge=1, le=100)
    embedding: PositiveInt | None = 32
    moments: float = Field(100, ge=0)
    label: Literal["generator", "classifier"] = "classifier"
    ranked: bool = True
    average: bool = True
    calibrate: bool = True

    @classmethod
    def paper(cls, **options: Any) -> Self:
        settings: dict[str, Any] = {"epochs": 300, "critic_steps": 5, "rate": 2e-4, "embedding": None, "moments": 0}
        settings |= {"label": "generator", "ranked": False, "average": False, "calibrate": False}
        return cls(**settings | options)


ENGINES: dict[str, type[Options]] = {each.name: each for each in (Compact, PredLLM, MeTGAN)}


def options_for(engine: str | Options, settings: Mapping[str, Any] | None = None) -> Options:
    """The options of an engine given by name, with `preset=paper` and other settings applied."""
    if isinstance(engine, Options):
        return engine
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    settings = dict(settings or {})
    preset = settings.pop("preset", "default")
    if preset not in ("default", "paper"):
        raise unknown("preset", preset, ["default", "paper"])
    return (ENGINES[engine].paper if preset == "paper" else ENGINES[engine])(**settings)
