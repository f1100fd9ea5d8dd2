"""Prints, for each of PyTorch's paths on a device, whether equal calls give equal bits."""

import json
import sys

import torch

# Few classes and long labels, so that many states add to each element of the gradient.
FRAMES, LABEL_LENGTH, CLASSES, BATCH = 200, 60, 5, 8
REPEATS = 5


def repeats(device: str, dtype: torch.dtype, label_device: str) -> dict[str, object]:
    torch.manual_seed(0)
    logits = torch.randn(FRAMES, BATCH, CLASSES, device=device, requires_grad=True)
    labels = torch.randint(1, CLASSES, (BATCH * LABEL_LENGTH,), dtype=dtype, device=label_device)
    lengths = [[FRAMES] * BATCH, [LABEL_LENGTH] * BATCH]
    # Lists of lengths lead to cuDNN's legacy entry point, and tensors to its v8 one.
    given = lengths if label_device == "cpu" else torch.tensor(lengths, dtype=dtype, device=device)
    losses = [
        torch.nn.functional.ctc_loss(logits.log_softmax(-1), labels, *given, reduction="none")
        for _ in range(REPEATS)
    ]
    gradients = [torch.autograd.grad(loss.sum(), logits)[0] for loss in losses]
    return {
        "node": type(losses[0].grad_fn).__name__,
        "loss_repeats": all(torch.equal(loss, losses[0]) for loss in losses),
        "gradient_repeats": all(torch.equal(gradient, gradients[0]) for gradient in gradients),
    }


def main(device: str) -> None:
    calls = {
        "int64": (torch.int64, device),
        "int32-on-host": (torch.int32, "cpu"),
        "int32-on-device": (torch.int32, device),
    }
    print(json.dumps({name: repeats(device, *call) for name, call in calls.items()}))


if __name__ == "__main__":
    main(sys.argv[1])
