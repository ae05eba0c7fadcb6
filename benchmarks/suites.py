"""What each suite runs. A job is one fit, and each of its variants is one table drawn from that fit."""

from dataclasses import dataclass, field


@dataclass
class Job:
    label: str
    generator: str
    options: dict = field(default_factory=dict)
    variants: list = field(default_factory=lambda: [{}])  # sampling options; `times` scales the rows; `rows` only times
    share: float = 1  # of the training rows
    raw: bool = False  # no protection, and the manifest's categorical columns
    max_time: float | None = None


def named(*generators, **settings):
    return [Job(generator, generator, **settings) for generator in generators]


def switches(*pairs):
    return [{"start": start, "label": label, "temperature": 0.7} for start, label in pairs]


TABLE_III_XY = switches(
    ("target", "none"), ("target", "classifier"), ("each_feature", "none"), ("target", "llm"), ("each_feature", "llm")
)
TABLE_III_X = switches(("target", "none"), ("target", "llm"), ("each_feature", "llm"))

SUITES = {
    # The tables of unseen.py, which nothing was tuned on
    "unseen": [Job("rowmint", "compact"), *named("synthpop-py", "tabularargn", "copula")],
    # Pred-LLM's Table II and Figures 2 and 5
    "quality": [
        Job("compact", "compact"),
        Job("pred-llm", "pred-llm"),
        Job("pred-llm paper", "pred-llm", {"preset": "paper"}),
        *named("metgan", "tabularargn", "ctgan", "tvae", "copulagan", "copula"),
        Job("be-great", "be-great", {"epochs": 50}),
    ],
    # Its Tables III and IV
    "ablation": [
        Job("permute xy", "pred-llm", {"permutation": "xy"}, TABLE_III_XY),
        Job("permute x", "pred-llm", {"permutation": "x"}, TABLE_III_X),
    ],
    # Its Figure 7
    "sizes": [
        *named("compact", "pred-llm", variants=[{"times": times} for times in (0.25, 0.5, 1, 2, 5)]),
        *(
            Job(f"{name} on {share:.0%}", name, share=share)
            for name in ("compact", "pred-llm")
            for share in (0.25, 0.5)
        ),
    ],
    # Training for longer does not change how fast a peer samples.
    "speed": [
        Job("rowmint", "compact", {"precision": "float32"}, [{"rows": 200_000}]),
        Job("tabularargn", "tabularargn", {"max_epochs": 1}, [{"rows": 200_000}]),
        Job("ctgan", "ctgan", {"epochs": 1}, [{"rows": 200_000}]),
    ],
    "llm-speed": [
        Job("be-great", "be-great", {"max_steps": 10}, [{"rows": 100}]),
        Job("pred-llm", "pred-llm", {}, [{"rows": 4000}], max_time=20),
        Job("pred-llm float32", "pred-llm", {"precision": "float32"}, [{"rows": 1000}], max_time=20),
    ],
    # MeTGAN's Tables 2 to 5. CTGAN is slow on news and loan, which have fewer epochs. Loan has one critic step.
    "metgan": [
        Job("metgan paper", "metgan", {"preset": "paper"}, raw=True),
        Job("ctgan", "ctgan"),
        Job("metgan paper 100 epochs", "metgan", {"preset": "paper", "epochs": 100}, raw=True),
        Job("ctgan 100 epochs", "ctgan", {"epochs": 100}),
        Job("metgan paper 2 epochs", "metgan", {"preset": "paper", "epochs": 2, "critic_steps": 1}, raw=True),
        Job("ctgan 2 epochs", "ctgan", {"epochs": 2}),
        Job("metgan", "metgan", raw=True),
    ],
}
