"""The model-labelled commands."""

from pathlib import Path


def commands(name):
    lines = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.replace("␤", "\n") for line in lines if line and not line.startswith("#")]


# Pieces of shell syntax. The only change that they can spell is a new file.
FRAGMENTS = [
    *" \t\n;&|()<>{}[]\\'\"`$#!=*?~,",
    *("\\\n", "$(", "${x", "$((", "))", "<(", "&&", "||", ";;", "$'", ":-", "..", "é", "<<<", "2>&1"),
    *("$x", '"$x"', " >/dev/null ", " echo ", " ls ", " touch made ", "$(touch made)", " -o made ", " # "),
]
