"""A small training loop under capture. One transcript is too long for its audio.

python examples/train.py
"""

import ctc_conform
import torch

FRAMES, BATCH, FEATURES, CLASSES = 20, 4, 8, 6

ctc_conform.watch("ctc-cases")

torch.manual_seed(0)
model = torch.nn.Linear(FEATURES, CLASSES)
criterion = torch.nn.CTCLoss()
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)

for step in range(3):
    audio, frames = torch.randn(FRAMES, BATCH, FEATURES), torch.tensor([20, 18, 12, 16])
    lengths = torch.tensor([5, 4, 14 if step == 2 else 3, 6])
    labels = torch.randint(1, CLASSES, (BATCH, int(lengths.max())))
    ctc_conform.annotate(step, [f"utt-{step * BATCH + n:03}" for n in range(BATCH)])

    loss = criterion(model(audio).log_softmax(-1), labels, frames, lengths)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"step {step}: loss {loss.item():.3f}", flush=True)
