"""The checksum in a socket's name. The launcher loads this module, so it does without hashlib."""

import zlib

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def cksum(content: bytes) -> int:
    """POSIX cksum, which the launchers that fleet 0.1 wrote also use. It is zlib's CRC with mirrored bits."""
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8, "little")
    return int(f"{zlib.crc32((content + length).translate(_MIRRORED), 0xFFFFFFFF):032b}"[::-1], 2)
