"""The trials table, users' files, questionnaires and spreadsheets."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["questionnaires"])
