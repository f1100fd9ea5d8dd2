"""Writes this folder's arrays with NumPy itself. Tests read them, and the fuzzers start from them.

Every case here means the same as clean.json.
"""

import json
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def main() -> None:
    clean = json.loads((HERE / "clean.json").read_text())
    logits = np.array(clean["logits"], dtype=np.float32)
    padded = np.array([[1, 2], [2, -100]])
    np.save(HERE / "logits.npy", np.asfortranarray(logits.transpose(1, 0, 2)).astype(">f2"))
    np.save(HERE / "labels.npy", np.asfortranarray(padded).astype(np.int8))
    np.savez(
        HERE / "padded.npz",
        logits=logits,
        targets=padded,
        target_lengths=[2, 1],
        input_lengths=[3, 2],
        reduction="sum",
        zero_infinity=True,
        dtype="torch.double",
    )
    np.savez_compressed(
        HERE / "compressed.npz",
        Logits=logits.transpose(1, 0, 2),
        layout=b"NTC",
        labels=np.array([1, 2, 2], dtype=np.uint16),
        label_lengths=[2.0, 1.0],
        input_lengths=[3, 2],
        blank=0,
        reduction=np.array("sum", dtype=">U8"),
        zero_infinity=True,
        dtype="float64",
    )


if __name__ == "__main__":
    main()
