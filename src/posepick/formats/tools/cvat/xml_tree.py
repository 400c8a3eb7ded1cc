"""XML as a tree, within limits and with no entities."""

from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DTDForbidden
from defusedxml.ElementTree import XMLParser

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
    builder = TreeBuilder()
    parser = XMLParser(target=builder, forbid_dtd=True)
    # Expat calls the builder directly, since defusedxml's Python between them slows a large file by a sixth.
    expat = parser.parser
    expat.ordered_attributes = False
    expat.StartElementHandler, expat.EndElementHandler = builder.start, builder.end
    elements = fed = 0
    try:
        while chunk := stream.read(_CHUNK):
            fed += len(chunk)
            elements += chunk.count(b"<") - chunk.count(b"</")
            if elements > MAX_ELEMENTS:
                raise PosepickError(
                    f"It is past the limit of {MAX_ELEMENTS:,} XML elements. Export each job on its own."
                )
            parser.feed(chunk)
            # Expat scans an unfinished tag again with every chunk.
            if fed - expat.CurrentByteIndex > MAX_TAG_BYTES:
                raise PosepickError(f"A tag is past the limit of {MAX_TAG_BYTES >> 20} MiB. Export it again.")
        root: Element = parser.close()
    except DTDForbidden as error:
        raise PosepickError("It has a DOCTYPE, which CVAT never writes. Remove it.") from error
    except ParseError as error:
        raise ValueError(f"the XML is damaged: {error}") from error
    if root.find("/".join("*" * MAX_DEPTH)) is not None:
        raise PosepickError(f"It is nested past the limit of {MAX_DEPTH} levels. Export it again.")
    return root
