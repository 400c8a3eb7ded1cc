"""Active learning for pose estimation: pick the frames worth labelling, correct them, retrain, stop.

Each command is one of the functions that `__init__.pyi` lists, for Python and for type checkers alike.
Nothing is imported until it is used, so `--help` is quick.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
