"""All that knows a particular paper or data set: downloads, settings, stand-in cohorts and claims."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["cohorts", "datasets", "papers"])
