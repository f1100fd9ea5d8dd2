"""An adapter for RETURNN's own CTC, its fast Baum-Welch kernel under PyTorch.

ctc-conform fuzz -b "$(scripts/install-example returnn)"
"""

from __future__ import annotations

from importlib import metadata

import torch
from returnn.torch.util import native_op


def ctc_loss(
    log_probs: torch.Tensor,
    targets: torch.Tensor,
    input_lengths: torch.Tensor,
    target_lengths: torch.Tensor,
    blank: int,
) -> torch.Tensor:
    return native_op.ctc_loss(
        logits=log_probs,
        logits_seq_lens=input_lengths,
        targets=targets,
        targets_seq_lens=target_lengths,
        logits_time_major=True,
        blank_index=blank,
    )


vars(ctc_loss)["ctc_conform"] = {
    "version": metadata.version("returnn"),
    "normalises": True,
    "infeasible_loss": 0,
}

if __name__ == "__main__":  # A first call compiles the kernels.
    one = torch.ones(1, dtype=torch.int32)
    ctc_loss(torch.zeros(1, 1, 2), one[None], one, one, 0)
