"""Other tools' files of poses. `__init__.pyi` lists the names, each imported when used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
