"""Saves CTC calls from PyTorch training as cases, for `ctc-conform eval` and `ctc-conform run`.

ctc_conform.watch("ctc-cases")  # Once: saves each call that goes wrong.
ctc_conform.annotate(step=step, utterance_ids=ids)  # Optional, before each batch.
ctc_conform.save("batch.json", log_probs, targets, input_lengths, target_lengths)  # This one.
"""

from ._case_file import save
from ._context import annotate
from ._watcher import Watcher, watch

__all__ = ["Watcher", "annotate", "save", "watch"]
