from .dispatch import read as read
from .dispatch import summary as summary
from .dispatch import write as write
from .model import Export as Export
from .model import ExportedFrame as ExportedFrame
from .paths import locate as locate
from .registry import READERS as READERS
from .registry import WRITERS as WRITERS
