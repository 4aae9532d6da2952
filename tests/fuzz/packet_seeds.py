"""Writes well-formed inputs for packets.cpp into the folder that the argument names."""

import struct
import sys
from pathlib import Path

BASE = 0x1000_0000
DATA = BASE + 0x1000


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


SDMA = {
    "copy": words(1, 63, 0, DATA, 0, DATA + 256, 0),
    "rectangle": words(0x401, DATA, 0, 0, 15 << 13, 255, DATA + 512, 0, 0, 15 << 13, 255, 0x30007, 0),
    "fill": words(0x8000000B, DATA, 0, 7, 60),
    "poll": words(0xB0000008, DATA, 0, 0, 0xFFFFFFFF, 0x0FFF0004),
    "signal": words(0x20D, DATA, 0, 0x5E00000A, DATA, 0, 1, 0, 0, 0, 0, 5, DATA, 0, 1, 6, 1),
}

# v_mov_b32 v0, DATA; v_mov_b32 v1, 0; global_load_dword v2; s_waitcnt; global_store_dword; s_endpgm
CODE = words(0x7E0002FF, DATA, 0x7E020280, 0xDC508000, 0x027F0000, 0xBF8C0F70, 0xDC708000,
             0x007F0200, 0xBF810000)
DESCRIPTOR = struct.pack("<4Iq20x3IH6x", 0, 0, 0, 0, 64, 0, 7, 0x84, 8)
DISPATCH = struct.pack("<6H5I4Q", 0x1502, 1, 64, 1, 1, 0, 64, 1, 1, 0, 0, BASE + 256, DATA, 0, DATA)
AQL = {
    "dispatch": DISPATCH + words(1) * 48 + DESCRIPTOR + CODE,
    "barrier": struct.pack("<8Q", 0x1503, DATA, 0, 0, 0, 0, 0, DATA + 64),
    "barrier-value": struct.pack("<8Q", 0x21500, DATA, 0, 1, 0, 0, 0, DATA + 64),
    "commands": words(0x10000, 0xC0023F00, BASE + 32, 0, 7, 10, 0, 0, 0xC0055800),
}

for name, packets in SDMA.items():
    Path(sys.argv[1], name).write_bytes(packets)
# An odd length selects the queue.
for name, packets in AQL.items():
    Path(sys.argv[1], name).write_bytes(packets + b"\0")
