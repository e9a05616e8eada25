"""The MCAP chunk that a recorder was writing when it was killed."""

import struct
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.opcode import Opcode
from mcap.records import McapRecord
from mcap.stream_reader import StreamReader

from crowdnav_occ.bags.storage import MAX_RECORD_BYTES

_HEAD = struct.Struct("<B36xI")  # the opcode, and the length of the compression's name
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {  # these give what they have when the input stops short
    b"": bytes,
    b"zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}


def records_before_cut(file: BinaryIO) -> Iterator[McapRecord]:
    """The whole records in the chunk that starts here. It raises on reaching the cut."""
    opcode, length = _HEAD.unpack(file.read(_HEAD.size))
    if opcode == Opcode.CHUNK:
        decompress = _DECOMPRESSORS[file.read(min(length, 16))]
        size = int.from_bytes(file.read(8), "little")
        records = BytesIO(decompress(file.read(min(size, MAX_RECORD_BYTES))))
        yield from StreamReader(records, skip_magic=True, record_size_limit=MAX_RECORD_BYTES).records
