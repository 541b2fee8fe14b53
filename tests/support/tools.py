"""Programs that some tests need. Without one they skip, except in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REAL_HOME = os.environ.get("HOME", "/")
BASE_IMAGE = os.environ.get("FLEET_TEST_BASE_IMAGE", "debian:bookworm-slim")
_CI = bool(os.environ.get("CI"))
_HERMES = Path(os.environ.get("FLEET_TEST_HERMES") or ROOT / ".venv-hermes")
_OPENSSH_10 = Path(os.environ.get("FLEET_TEST_OPENSSH_10") or ROOT / ".venv-openssh")
_NUSHELL = ROOT / ".venv-nushell"

# Hermes would download tools and look up model metadata. Nothing listens on port 9.
OFFLINE_HERMES = {
    "HERMES_DISABLE_LAZY_INSTALLS": "1",
    "TIRITH_ENABLED": "false",
    "HTTPS_PROXY": "http://127.0.0.1:9",
    "NO_PROXY": "127.0.0.1",
}


def lacking(reason):
    (pytest.fail if _CI else pytest.skip)(reason)


def hermes_environment():
    if not (_HERMES / "bin" / "hermes").exists():
        lacking("Hermes is not installed in .venv-hermes; tests/run installs it")
    return _HERMES


def namespace(kind):
    """The words that start a command in a namespace of this kind, such as --mount."""
    words = ["unshare", "--user", "--map-root-user", kind]
    if not shutil.which("unshare") or subprocess.run([*words, "true"], capture_output=True).returncode:
        lacking(f"this user cannot run unshare {kind}")
    return words


def nushell():
    if not (_NUSHELL / "bin" / "nu").exists():
        lacking("nushell is not installed in .venv-nushell; .ci/run installs it")
    return _NUSHELL


def openssh_10():
    if not (_OPENSSH_10 / "bin" / "sshd").exists():
        lacking("OpenSSH 10 is not installed in .venv-openssh; .ci/run installs it")
    return _OPENSSH_10 / "bin"
