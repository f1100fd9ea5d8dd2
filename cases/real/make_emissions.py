"""Makes wav2vec2-emissions.json and its .npy file: what a trained model really emits.

Needs espeak-ng, and: pip install torch transformers scipy numpy
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

MODEL = "facebook/wav2vec2-base-960h"
NAME = "wav2vec2-emissions"
SAMPLE_RATE = 16_000
SENTENCES = (
    "the little kettle will whistle soon",
    "good morning",
    "a narrow road follows the river across the green valley",
    "three letters arrived on the same afternoon",
)


def speak(sentence: str) -> NDArray[np.float32]:
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder) / "speech.wav"
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", sound, sentence], check=True)
        rate, samples = wavfile.read(sound)
    return np.asarray(resample_poly(samples / 32768, SAMPLE_RATE, rate), dtype=np.float32)


def main() -> None:
    processor = Wav2Vec2Processor.from_pretrained(MODEL)
    model = Wav2Vec2ForCTC.from_pretrained(MODEL).eval()
    emissions = []
    for sentence in SENTENCES:
        features = processor(speak(sentence), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.no_grad():
            emissions.append(model(features.input_values).logits[0])

    folder = Path(__file__).parent
    batch = torch.nn.utils.rnn.pad_sequence(emissions, batch_first=True)
    np.save(folder / f"{NAME}.npy", batch.numpy())
    case = {
        "format": "ctc-conform/case",
        "version": 1,
        "name": NAME,
        "description": f"Logits of {MODEL} for sentences spoken by espeak-ng: "
        + "; ".join(SENTENCES)
        + ". They are confident, so the bounds are tight. Made by make_emissions.py.",
        "source": f"https://huggingface.co/{MODEL}",
        "license": "Apache-2.0",
        "logits": {"file": f"{NAME}.npy"},
        "layout": "NTC",
        "labels": [processor.tokenizer(sentence.upper()).input_ids for sentence in SENTENCES],
        "input_lengths": [len(logits) for logits in emissions],
        "blank": processor.tokenizer.pad_token_id,
        "call": {"dtype": ["float32", "float64"], "device": ["cpu", "cuda"]},
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in case.items())
    (folder / f"{NAME}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
