"""Files that Python and NumPy really write must give the result of a clean file."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_program import conform, read_json, write_json

# Small whole numbers, which every type holds exactly.
LOGITS = np.random.default_rng(1).integers(0, 9, size=(6, 2, 4))
CLEAN = {"logits": LOGITS.tolist(), "labels": [[1, 2, 2], [3]], "input_lengths": [6, 4]}
PADDED = np.array([[1, 2, 2], [3, 0, 0]])
INTEGERS = [sign + width for sign in "iu" for width in "1248"]


def result(file, **options):
    document = json.loads(
        conform("eval", file, "--gradient", "--json", "-", status=0, **options).stdout
    )
    return document["loss"], document["gradient"]


def result_of(case):
    return result(write_json("case.json", case))


def refusal(file):
    return conform("eval", file, status=2).stderr


def test_every_npy_type_order_and_version():
    clean = result_of(CLEAN)
    for count, code in enumerate(["f2", "f4", "f8", *INTEGERS]):
        for endian, order in ["<C", "<F", ">C", ">F"]:
            for name, array in [("x.npy", LOGITS), ("y.npy", PADDED)]:
                with open(name, "wb") as file:
                    typed = array.astype(endian + code, order=order)
                    np.lib.format.write_array(file, typed, version=(1 + count % 3, 0))
            stored = {"logits": {"file": "x.npy"}, "labels": {"file": "y.npy"}}
            assert result_of({**CLEAN, **stored, "label_lengths": [3, 1]}) == clean, (
                code,
                endian,
                order,
            )


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_is_a_case_in_a_file_a_pipe_or_a_folder(save):
    clean = result_of(CLEAN)
    lengths = {"input_lengths": [6, 4], "target_lengths": [3, 1]}
    Path("cases").mkdir()
    save("cases/a.npz", logits=LOGITS, targets=PADDED, **lengths)
    assert result("cases/a.npz") == clean
    with open("cases/a.npz") as file:
        assert result("-", stdin=file) == clean

    save("cases/b.npz", LOGITS, [1, 2, 2, 3])
    keys = {"logits": "arr_0", "targets": "arr_1"}
    stored = {field: {"file": "b.npz", "key": key} for field, key in keys.items()}
    assert result(write_json("cases/b.json", {**stored, **lengths})) == clean
    conform("run", "cases", "-b", "cpu", "--json", "report.json", status=0)
    assert [item["case"] for item in read_json("report.json")["results"]] == ["a", "b"]


def test_one_sample_with_the_blank_last():
    clean = result_of({"logits": LOGITS[:, :1].tolist(), "labels": [[0, 2]], "blank": 3})
    np.savez("a.npz", logits=LOGITS[:, 0], targets=[0, 2], target_lengths=2, blank=-1)
    assert result("a.npz") == clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_dump_on_windows(encoding):
    logits = LOGITS.astype(float)
    logits[0, 0, 3], logits[4, 1, 0], logits[5, 1, 0] = -np.inf, np.nan, np.inf
    quoted = [[[x if np.isfinite(x) else str(x) for x in row] for row in rows] for rows in logits]
    with open("saved.json", "w", encoding=encoding, newline="\r\n") as file:
        json.dump({**CLEAN, "logits": logits.tolist(), "blank": None, "name": "é"}, file, indent=2)
    assert result("saved.json") == result_of({**CLEAN, "logits": quoted})


def test_paths_with_spaces_and_accents_and_standard_input():
    clean = result_of(CLEAN)
    folder = Path("mes données")
    folder.mkdir()
    np.save(folder / "étape 1.npy", LOGITS)
    case = {**CLEAN, "logits": {"file": "étape 1.npy"}}
    assert result(write_json(f"{folder}/lot n°1.json", case)) == clean
    shutil.copy(folder / "étape 1.npy", ".")
    assert result("-", input=json.dumps(case)) == clean
    piped = conform("run", "-", "-b", "cpu", "-v", status=0, input=json.dumps(case))
    assert "stdin" in piped.stdout
    assert "standard input: it is empty" in conform("eval", "-", status=2, input="").stderr


def test_pickles_are_refused():
    ragged = np.array([[1, 2, 2], [3]], dtype=object)
    np.savez("a.npz", logits=LOGITS, labels=ragged)
    np.save("y.npy", ragged)
    Path("a.pkl").write_bytes(pickle.dumps(CLEAN))
    assert "/labels: it holds pickled" in refusal("a.npz")
    assert "y.npy: it holds pickled" in refusal(
        write_json("a.json", {**CLEAN, "labels": {"file": "y.npy"}})
    )
    assert "it is a pickle" in refusal("a.pkl")
