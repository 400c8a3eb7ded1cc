"""XML as a tree, within limits and with no entities."""

from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from posepick.core.errors import PosepickError

MAX_BYTES = 512 << 20
MAX_ELEMENTS = 5_000_000
MAX_DEPTH = 32
MAX_TAG_BYTES = 16 << 20
_CHUNK = 1 << 20


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise PosepickError(
            f"Its annotations are past the limit of {MAX_BYTES >> 20} MiB. Export each job on its own."
        )


def parse(stream: IO[bytes]) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = elements = fed = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, elements
        depth, elements = depth + 1, elements + 1
        if depth > MAX_DEPTH:
            raise PosepickError(f"It is nested past the limit of {MAX_DEPTH} levels. Export it again.")
        if elements > MAX_ELEMENTS:
            raise PosepickError(
                f"It is past the limit of {MAX_ELEMENTS:,} XML elements. Export each task or job on its own."
            )
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def doctype(*_: Any) -> None:
        # Entities can be declared only here, so nothing is ever expanded or fetched.
        raise PosepickError("It has a DOCTYPE, which CVAT never writes. Remove it, or export it again.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    try:
        while chunk := stream.read(_CHUNK):
            parser.Parse(chunk)
            fed += len(chunk)
            # Expat scans an unfinished tag again with every chunk.
            if fed - parser.CurrentByteIndex > MAX_TAG_BYTES:
                raise PosepickError(f"A tag is past the limit of {MAX_TAG_BYTES >> 20} MiB. Export it again.")
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise ValueError(f"the XML is damaged: {error}") from error
    return builder.close()
