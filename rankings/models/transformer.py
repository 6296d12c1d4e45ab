"""A small pretrained transformer, fine-tuned a little further in each round."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..corpus import Corpus
from .model import Model, Params, Rows, Scores, Task
from .neural import DEVICE, loading, torch, transformers

if TYPE_CHECKING:
    from optuna import Trial

MAX_TOKENS = 256
SCORING_BATCH = 256 if DEVICE == "cuda" else 16  # what fills a GPU would overflow a CPU's cache
EXCLUDES_PER_INCLUDE = 2
LEAST_EXCLUDES_AFRESH = 500
LEAST_EXCLUDES_LATER = 64
BATCHES_SORTED_TOGETHER = 4
KEPT_FITS = 2  # the winner's and a rival's


@dataclass(frozen=True)
class _Fit:
    """The trained weights, and the records that they have learned from."""

    records: Rows
    weights: list[torch.Tensor]


class Transformer(Model):
    """A first fit takes `epochs` epochs. A later one goes on from it for a single short epoch."""

    version = 2
    default_variant = "google/bert_uncased_L-2_H-128_A-2"  # BERT-Tiny
    defaults: ClassVar[Params] = {
        "learning_rate": 5e-4,
        "batch_size": 16,
        "epochs": 3,
        "weight_decay": 0.01,
    }

    def suggest(self, trial: "Trial") -> Params:
        return {
            "learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-3, log=True),
            "batch_size": trial.suggest_int("batch_size", 4, 32, log=True),
            "epochs": trial.suggest_int("epochs", 1, 6),
            "weight_decay": trial.suggest_float("weight_decay", 0, 0.3),
        }

    def score(self, task: Task, params: Params) -> Scores:
        torch.manual_seed(task.seed)
        network = _Network(task.corpus, self.variant)
        _fit(network, task, params)
        by_length = np.argsort(network.lengths[task.test], kind="stable")
        with torch.inference_mode():
            batches = _in_batches(task.test[by_length], SCORING_BATCH)
            scores = torch.cat([network(batch) for batch in batches]).cpu().numpy()
        return scores[np.argsort(by_length)]


class _Network(torch.nn.Module):
    """Gives records their log odds, from the mean of the encoder's outputs."""

    def __init__(self, corpus: Corpus, name: str) -> None:
        super().__init__()
        self.tokens, self.mask, self.lengths = corpus.features(_tokens, name)
        self.encoder = deepcopy(_pretrained(name)[1])
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 1).to(DEVICE)

    def forward(self, records: Rows) -> torch.Tensor:
        rows, longest = torch.as_tensor(records, device=DEVICE), int(self.lengths[records].max())
        tokens, mask = self.tokens[rows, :longest], self.mask[rows, :longest]
        with torch.autocast(DEVICE, torch.bfloat16, enabled=_has_half_precision()):
            outputs = self.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        # In full precision, since rounded scores would tie.
        means = (outputs.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return self.head(means)[:, 0]


def _fit(network: _Network, task: Task, params: Params) -> None:
    trained = list(network.parameters())
    fits: dict[str, _Fit] = task.memory.setdefault("fits", {})
    last = fits.pop(repr(params), None)
    rng = np.random.default_rng([task.seed, len(task.train)])
    # Weights that have learned from a record which is now held out would give its label away.
    if last and np.isin(last.records, task.train).all():
        for weight, saved in zip(trained, last.weights, strict=True):
            weight.data.copy_(saved)
        epochs = [_epoch(task.labels, LEAST_EXCLUDES_LATER, rng)]
    else:
        epochs = [_epoch(task.labels, LEAST_EXCLUDES_AFRESH, rng) for _ in range(params["epochs"])]
    optimiser = torch.optim.AdamW(
        trained, params["learning_rate"], weight_decay=params["weight_decay"], fused=True
    )
    for sample in epochs:
        _train(network, optimiser, task.train[sample], task.labels[sample], params["batch_size"])
    fits[repr(params)] = _Fit(task.train, [weight.detach().cpu() for weight in trained])
    task.memory["fits"] = dict(list(fits.items())[-KEPT_FITS:])


def _epoch(labels: NDArray[np.int8], least_excludes: int, rng: np.random.Generator) -> Rows:
    """Shuffle the places in the training set of every include and of a sample of the excludes."""
    includes, excludes = np.flatnonzero(labels), rng.permutation(np.flatnonzero(labels == 0))
    count = max(EXCLUDES_PER_INCLUDE * len(includes), least_excludes)
    return rng.permutation(np.concatenate([includes, excludes[:count]]))


def _train(
    network: _Network,
    optimiser: torch.optim.Optimizer,
    records: Rows,
    labels: NDArray[np.int8],
    batch_size: int,
) -> None:
    """Make one pass over the records, with both classes weighing the same."""
    share = float(labels.mean())
    targets = torch.tensor(labels, dtype=torch.float32, device=DEVICE)
    weights = torch.where(targets == 1, 0.5 / share, 0.5 / (1 - share))
    for batch in _batches_of_like_length(network.lengths[records], batch_size):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            network(records[batch]), targets[batch], weights[batch]
        ).backward()
        optimiser.step()


def _batches_of_like_length(lengths: NDArray[np.int64], size: int) -> Iterator[Rows]:
    """A batch is padded to its longest record, so a few batches at a time are sorted by length."""
    for group in _in_batches(np.arange(len(lengths)), BATCHES_SORTED_TOGETHER * size):
        yield from _in_batches(group[np.argsort(lengths[group], kind="stable")], size)


def _in_batches(rows: Rows, size: int) -> list[Rows]:
    return np.split(rows, range(size, len(rows), size))


@cache
def _has_half_precision() -> bool:
    """Whether the hardware itself has bfloat16. Emulating it is slower than full precision."""
    if DEVICE == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def _pretrained(name: str) -> tuple[Any, Any]:
    """Load the tokenizer and the encoder. Dropout stays off, as it slows attention on a CPU."""
    with loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right")
        encoder = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    return tokenizer, encoder.eval().to(DEVICE)


def _tokens(corpus: Corpus, name: str) -> tuple[torch.Tensor, torch.Tensor, NDArray[np.int64]]:
    """Each record's padded tokens, which of them are real, and how many are."""
    tokenizer, _ = _pretrained(name)
    longest = min(MAX_TOKENS, tokenizer.model_max_length)
    encoded = tokenizer(
        corpus.texts, truncation=True, max_length=longest, padding=True, return_tensors="np"
    )
    tokens, mask = encoded["input_ids"], encoded["attention_mask"]
    return torch.tensor(tokens, device=DEVICE), torch.tensor(mask, device=DEVICE), mask.sum(axis=1)
