from .association import correlation as correlation
from .association import mediation as mediation
from .mixed import mixed_model as mixed_model
from .selection import select_models as select_models
