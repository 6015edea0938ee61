"""The experiments of Lencevicius (2022). Run `python -m fastntk.study --out DIR`.

The command is the interface; the modules here are private to it.

published.csv holds the figures printed in: Ronaldas Paulius Lencevicius, "An
Empirical Analysis of the Laplace and Neural Tangent Kernels", master's thesis,
California State Polytechnic University, Pomona, 2022, arXiv:2208.03761.
"""

__all__: list[str] = []
