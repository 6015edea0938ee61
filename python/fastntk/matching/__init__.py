"""Find the Laplace or Matérn kernel nearest to a neural tangent kernel.

"Laplace" is `Matern(nu=0.5)`, exp(-‖x - z‖ / length_scale) with the Euclidean
distance; scikit-learn's `laplacian_kernel` uses the Manhattan distance instead.
The methods are those of Lencevicius (2022), arXiv:2208.03761.
"""

from .._util.pickling import by_public_path as _by_public_path
from ._pointwise import LaplaceMatch, match_laplace
from ._posterior import PosteriorMatch, match_posterior

__all__ = ["LaplaceMatch", "PosteriorMatch", "match_laplace", "match_posterior"]

_by_public_path(__name__, __all__)
