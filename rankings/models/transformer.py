"""A small pretrained transformer, fine-tuned afresh on each training set."""

from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..corpus import Corpus
from .model import Model, Params, Rows, Scores, Task
from .neural import DEVICE, loading, torch, transformers

if TYPE_CHECKING:
    from optuna import Trial

MAX_TOKENS = 256
SCORING_BATCH = 64


class Transformer(Model):
    default_variant = "google/bert_uncased_L-2_H-128_A-2"  # BERT-Tiny
    defaults: ClassVar[Params] = {
        "learning_rate": 3e-4,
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
        tokenizer, pretrained = _pretrained(self.variant)
        tokens = task.corpus.features(_tokens, self.variant)
        torch.manual_seed(task.seed)
        encoder = deepcopy(pretrained).to(DEVICE)
        head = torch.nn.Linear(encoder.config.hidden_size, 1).to(DEVICE)
        network = torch.nn.ModuleList([encoder, head])

        def log_odds(records: Rows) -> torch.Tensor:
            rows = {"input_ids": [tokens[record] for record in records]}
            batch = tokenizer.pad(rows, return_tensors="pt").to(DEVICE)
            mask = batch["attention_mask"].unsqueeze(-1)
            return head((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))[:, 0]

        optimiser = torch.optim.AdamW(
            network.parameters(), params["learning_rate"], weight_decay=params["weight_decay"]
        )
        labels, weights = (
            torch.tensor(values, dtype=torch.float32, device=DEVICE)
            for values in (task.labels, task.weights(1))
        )
        network.train()
        for _ in range(params["epochs"]):
            for rows in torch.randperm(len(labels)).split(params["batch_size"]):
                optimiser.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(
                    log_odds(task.train[rows.numpy()]), labels[rows], weights[rows]
                ).backward()
                optimiser.step()
        network.eval()
        with torch.inference_mode():
            batches = np.split(task.test, range(SCORING_BATCH, len(task.test), SCORING_BATCH))
            return torch.cat([log_odds(batch) for batch in batches]).cpu().numpy()


@cache
def _pretrained(name: str) -> tuple[Any, Any]:
    with loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        return tokenizer, transformers.AutoModel.from_pretrained(name, dtype=torch.float32)


def _tokens(corpus: Corpus, name: str) -> list[list[int]]:
    tokenizer, _ = _pretrained(name)
    longest = min(MAX_TOKENS, tokenizer.model_max_length)
    return tokenizer(corpus.texts, truncation=True, max_length=longest)["input_ids"]
