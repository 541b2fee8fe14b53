"""The model-labelled commands."""

from pathlib import Path


def commands(name):
    lines = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("␤", "\n") for line in lines if line and not line.startswith("#")]
