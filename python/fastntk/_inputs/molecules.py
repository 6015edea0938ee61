"""SMILES and RDKit's molecules, as graphs with descriptors and fragments. RDKit loads on first use."""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._util.progress import Stages
from .._util.typing import Data, Rows
from ..networks._graph_input import Edges
from ..networks._items import WIDTH
from .graphs import Extras, Graph
from .items import starts

_FRAGMENT_RADIUS = 2
_MOST_NAMED = 5

_OF_ATOMS: dict[str, Callable[[Any], object]] = {
    "element": lambda atom: atom.GetSymbol(),
    "degree": lambda atom: atom.GetDegree(),
    "hydrogens": lambda atom: atom.GetTotalNumHs(),
    "aromatic": lambda atom: atom.GetIsAromatic(),
    "hybridization": lambda atom: atom.GetHybridization(),
    "charge": lambda atom: atom.GetFormalCharge(),
    "in a ring": lambda atom: atom.IsInRing(),
}


def _is_mol(item: Data) -> bool:
    return isinstance(item, getattr(sys.modules.get("rdkit.Chem"), "Mol", ()))


def are_molecules(items: Sequence[Data]) -> bool:
    """Return whether any item is a SMILES or one of RDKit's molecules."""
    return any(isinstance(item, str) or _is_mol(item) for item in items)


def descriptor_functions() -> dict[str, Callable[[Any], float]]:
    """Return RDKit's descriptors, by name."""
    try:
        from rdkit.Chem import Descriptors
    except ImportError:
        raise ImportError("SMILES need RDKit: pip install rdkit") from None
    return dict(Descriptors.descList)


def read(
    items: Sequence[Data], descriptors: Sequence[str], verbose: bool
) -> tuple[list[Graph], Extras]:
    """Return the molecules' graphs, with the descriptors of these names and their fragments."""
    functions = descriptor_functions()
    if lacking := [name for name in descriptors if name not in functions]:
        raise ValueError(
            f"The model was fitted with the descriptors {lacking[:_MOST_NAMED]}, which this RDKit "
            "lacks; upgrade RDKit, or fit again."
        )
    from rdkit import rdBase

    with rdBase.BlockLogs(), Stages(verbose) as stages:
        molecules = _canonical(items)
        values = np.empty((len(molecules), len(descriptors)))
        for at, molecule in enumerate(molecules):
            values[at] = [_descriptor(functions[name], molecule) for name in descriptors]
            stages.report("Descriptors", "molecules", at + 1, len(molecules), "")
    return [_graph(molecule) for molecule in molecules], Extras(values, _fragments(molecules))


def _canonical(items: Sequence[Data]) -> list[Any]:
    """Return the molecules with their atoms in one order, so that all spellings of one give the same row."""
    from rdkit import Chem

    as_whole: Any = Chem.SmilesParserParams()
    as_whole.parseName = False  # or whatever follows a space would be dropped
    molecules, faults = [], []
    for at, item in enumerate(items):
        molecule = Chem.MolFromSmiles(item.strip(), as_whole) if isinstance(item, str) else item
        smiles = Chem.MolToSmiles(molecule) if _is_mol(molecule) else ""
        if smiles and (canonical := Chem.MolFromSmiles(smiles)) is not None:
            molecule = canonical
        elif not (smiles and isinstance(item, str)):  # text that parsed once is good as it is
            shown = str(item) if isinstance(item, str) else smiles or item
            faults.append(f"position {at}: {shown!r}")
        molecules.append(molecule)
    if faults:
        raise ValueError(
            f"{len(faults)} of the {len(items)} items of X are no valid SMILES or molecule "
            f"({'; '.join(faults[:_MOST_NAMED])}). Correct or drop them, and any name after a space."
        )
    return molecules


def _descriptor(function: Callable[[Any], float], molecule: Any) -> float:
    try:
        return float(function(molecule))
    except (ArithmeticError, RuntimeError, ValueError):  # such as for a metal, or a single atom
        return np.nan


def _labels(values: Sequence[object]) -> Any:
    return np.array([str(value) for value in values], object)


def _graph(molecule: Any) -> Graph:
    atoms, bonds = list(molecule.GetAtoms()), list(molecule.GetBonds())
    begins = [bond.GetBeginAtomIdx() for bond in bonds]
    ends = [bond.GetEndAtomIdx() for bond in bonds]
    both_ways = np.array([begins + ends, ends + begins], np.int64)
    edges = Edges(len(atoms), both_ways[0], both_ways[1], np.ones(2 * len(bonds)))
    at_nodes = {name: _labels([get(atom) for atom in atoms]) for name, get in _OF_ATOMS.items()}
    return Graph(edges, at_nodes, {"bond": _labels([bond.GetBondType() for bond in bonds] * 2)})


def _fragments(molecules: Sequence[Any]) -> tuple[tuple[str, Rows], ...]:
    from rdkit.Chem import rdFingerprintGenerator as generators

    morgan = generators.GetMorganGenerator(radius=_FRAGMENT_RADIUS, includeChirality=True)
    return (
        ("Morgan counts", _counts(morgan, molecules)),
        ("atom pairs", _counts(generators.GetAtomPairGenerator(), molecules)),
    )


def _counts(generator: Any, molecules: Sequence[Any]) -> Rows:
    each = [generator.GetSparseCountFingerprint(one).GetNonzeroElements() for one in molecules]
    keys = np.fromiter(itertools.chain.from_iterable(each), np.uint64)
    counts = np.fromiter(itertools.chain.from_iterable(own.values() for own in each), np.float64)
    pattern = ((keys % WIDTH).astype(np.int64), starts([len(own) for own in each]))
    return sparse.csr_array((counts, *pattern), (len(molecules), WIDTH))
