"""Models of learning in bandit tasks. The public names are in `__init__.pyi`, and load on first use."""

import os

import lazy_loader

# TensorFlow reads these when it is imported, which a user's cell may do before any model does.
# One trial of a small model is too little work to split, so parallelism comes from folds and lanes.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
