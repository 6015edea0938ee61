"""The suites. Each finishes within ten minutes on two cores; split one that needs longer."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .figures import Figure

LIMIT_MINUTES = 10


@dataclass(frozen=True)
class Suite:
    function: str  # "module.function" in the package `suites`
    minutes: int  # an estimate, for two cores
    summary: str
    arguments: tuple[object, ...] = ()

    def load(self) -> Callable[..., Iterable[Figure]]:
        """Import the suite only now, so that no other suite needs its peers."""
        module_name, function_name = self.function.split(".")
        module = importlib.import_module(f"{__package__}.suites.{module_name}")
        return getattr(module, function_name)

    def measure(self) -> Iterable[Figure]:
        return self.load()(*self.arguments)


_IMAGE_DRAWS = ((10, 10), (80, 3), (320, 2), (1280, 1))  # each size, and its number of draws
_SMALL_MOLECULE_SETS = ("ESOL", "FreeSolv", "Photoswitch")

# fmt: off
SUITES = {
    "kernel": Suite("kernel.matrices", 4, "kernel matrices beside scikit-ntk and RBF"),
    "kernel_deep": Suite("kernel.deep", 7, "a matrix of depth 100 beside scikit-ntk"),
    "networks": Suite("networks.dense", 2, "dense networks beside neural-tangents"),
    "fitting": Suite("fitting.tuning", 4, "tuning beside scikit-learn with scikit-ntk"),
    "latency": Suite("latency.single_rows", 1, "predicting and adding one row"),
    "optimization": Suite("examples.optimization", 1, "Bayesian optimisation beside a Matérn process"),
    "distillation": Suite("examples.distillation", 1, "ten learned images of Fashion-MNIST"),
    "layers": Suite("layers.beside_the_peer", 3, "a residual network and a transformer beside the peer"),
    "gradients": Suite("layers.gradients", 2, "gradients in the inputs beside the values"),
    "regression": Suite("accuracy.regression", 2, "NTKRegressor's errors beside four models"),
    "classification": Suite("accuracy.classification", 5, "NTKClassifier's errors beside four models"),
    "operator": Suite("operator.products", 1, "products without the matrix, also on Dask"),
    "scaling": Suite("scaling.sizes", 1, "default fits of 8,000 to 1,000,000 rows"),
    "solvers": Suite("scaling.approximations", 1, "the approximate solvers beside the exact one"),
    "growth": Suite("scaling.growth", 2, "each solver's time and error against the rows"),
    "protein_iterative": Suite("protein.iterative", 2, "40,000 rows beside a Cholesky factorisation"),
    "protein_neighbors": Suite("protein.neighbors", 2, "40,000 rows beside a forest and GPBoost"),
    "many_features": Suite("scaling.many_features", 2, "a fit of 40,000 × 50"),
    "tables_1000": Suite("tables.small", 5, "41 raw tables beside tree models, up to 1,000 rows"),
    "tables_5000_regression": Suite("tables.large", 5, "13 of them, up to 5,000 rows", ("regression",)),
    "tables_5000_classification": Suite("tables.large", 5, "11 more of them", ("classification",)),
    "tables_100000": Suite("scaling.tabular", 1, "TabularRegressor on 100,000 × 20"),
    "tabarena": Suite("tabarena.accuracy", 4, "28 tables of TabArena beside published methods"),
    "tabarena_speed": Suite("tabarena.speed", 4, "fits and predictions beside CatBoost"),
    "tables_intervals": Suite("table_jobs.intervals", 5, "intervals for forecasts, groups, bounds"),
    "tables_texts": Suite("table_jobs.texts", 4, "free text beside CatBoost"),
    "tables_reasons": Suite("table_jobs.reasons", 1, "Shapley values and importances beside the fit"),
    "images": Suite("images.entries", 4, "convolutional kernels beside neural-tangents"),
    "images_memory": Suite("images.memory", 4, "their memory, up to 128 × 128 pixels"),
    "images_parallel": Suite("images.parallel", 2, "their gain from threads and Dask workers"),
    "cifar10": Suite("few_shot.curve", 4, "10 to 1,280 photographs", ("cifar10", 1000, *_IMAGE_DRAWS)),
    "fashion": Suite("few_shot.curve", 3, "10 to 1,280 grey images", ("fashion_mnist", 1000, *_IMAGE_DRAWS)),
    "images_fit": Suite("many_images.beside_myrtle", 1, "ImageClassifier beside Myrtle-5's matrices"),
    "images_growth": Suite("many_images.growth", 4, "20,000 images beside 2,000"),
    "images_switch": Suite("many_images.across_the_switch", 2, "the exact process beside that on features"),
    "images_60000": Suite("many_images.sixty_thousand", 8, "the memory for 60,000 images"),
    "features": Suite("many_images.features", 1, "NTKFeatures beside Myrtle-5's exact kernel"),
    "zca": Suite("few_shot.whitened", 2, "what ZCA does to few images"),
    "archives": Suite("archives.classification", 3, "SeriesClassifier on 41 sets beside MiniROCKET"),
    "series": Suite("series.speed_and_accuracy", 2, "recurrent and convolutional kernels on series"),
    "graphs": Suite("graphs.speed", 2, "graph kernels beside NumPy"),
    "graphs_small": Suite("graphs.accuracy", 3, "three sets of graphs", ("MUTAG", "PTC", "IMDBBINARY")),
    "graphs_proteins": Suite("graphs.accuracy", 6, "PROTEINS", ("PROTEINS",)),
    "molecules": Suite("molecules.regression", 4, "three sets of molecules", (10, *_SMALL_MOLECULE_SETS)),
    "lipophilicity": Suite("molecules.regression", 4, "4,200 molecules", (1, "Lipophilicity")),
    "molecule_classes": Suite("molecules.classification", 2, "GraphClassifier beside a forest"),
    "learning": Suite("learning.synthetic", 2, "KernelFlow and NeuralFeatureMap on small problems"),
    "learning_tables": Suite("learning.tables", 4, "the methods of fastntk.learning on 12 tables"),
    "matching": Suite("matching.searches", 1, "match_posterior beside a search by refits"),
    "feature_scales": Suite("feature_scales.gain_and_cost", 2, "what feature_scales='auto' gains and costs"),
    "objectives": Suite("feature_scales.objectives", 4, "feature scales by four objectives"),
    "matern_error": Suite("matern.error", 5, "feature scales beside an anisotropic Matérn process"),
    "matern_time": Suite("matern.time", 3, "the time of both"),
    "criteria": Suite("selection.criteria", 1, "the criteria as predictors of test error"),
    "active_learning": Suite("selection.active_learning", 1, "select_queries beside random picks"),
}
# fmt: on
