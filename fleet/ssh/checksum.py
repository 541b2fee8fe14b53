"""Checksums of ssh's settings. The launcher loads this module, so it does without hashlib."""

import os
import zlib

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def cksum(content: bytes) -> int:
    """POSIX cksum, which the launchers that fleet 0.1 wrote also use. It is zlib's CRC with mirrored bits."""
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8, "little")
    return int(f"{zlib.crc32((content + length).translate(_MIRRORED), 0xFFFFFFFF):032b}"[::-1], 2)


def state_of(path: str) -> tuple[int, int, int] | None:
    """It changes with a file's content or a folder's names, and with their mode and owner."""
    try:
        status = os.stat(path)
        if os.path.isdir(path):
            content = os.fsencode("\0".join(sorted(os.listdir(path))))
        else:
            with open(path, "rb") as file:
                content = file.read()
    except OSError:
        return None
    return status.st_mode, status.st_uid, zlib.crc32(content)
