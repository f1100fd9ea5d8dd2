"""Times PyTorch's CTC paths, and sees whether each repeats its bits. Prints JSON.

Usage: time_torch.py DEVICE T L C N
"""

import json
import statistics
import sys
import time

import torch

# apps/gpu-probe/timing.cpp times our kernel and cuDNN in the same way.
ROUNDS = 7
CALLS_IN_ROUND = 20


def measure(device: str, shape: list[int], integers: torch.dtype) -> dict[str, object]:
    frames, length, classes, batch = shape
    torch.manual_seed(0)
    logits = torch.randn(frames, batch, classes, device=device, requires_grad=True)
    labels = torch.randint(1, classes, (batch * length,), dtype=integers, device=device)
    # Each path gets its lengths where it wants them, so that no copy is timed.
    side = device if integers == torch.int32 else "cpu"
    lengths = [torch.full((batch,), n, dtype=integers, device=side) for n in (frames, length)]
    upstream = torch.ones(batch, device=device)

    def call() -> tuple[torch.Tensor, torch.Tensor]:
        loss = torch.nn.functional.ctc_loss(
            logits.log_softmax(-1), labels, lengths[0], lengths[1], reduction="none"
        )
        return loss, torch.autograd.grad(loss, logits, upstream)[0]

    def now() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    loss, gradient = call()
    rounds = []
    for _ in range(ROUNDS):
        start = now()
        for _ in range(CALLS_IN_ROUND):
            call()
        rounds.append(now() - start)
    repeats = [call() for _ in range(10)]
    return {
        "seconds": statistics.median(rounds) / CALLS_IN_ROUND,
        "node": type(loss.grad_fn).__name__,
        "loss_repeats_exactly": all(torch.equal(loss, again) for again, _ in repeats),
        "gradient_repeats_exactly": all(torch.equal(gradient, again) for _, again in repeats),
    }


def main() -> None:
    device, shape = sys.argv[1], [int(word) for word in sys.argv[2:]]
    times = {
        "torch-int64": measure(device, shape, torch.int64),
        "torch-int32": measure(device, shape, torch.int32),
    }
    print(json.dumps(times))


if __name__ == "__main__":
    main()
