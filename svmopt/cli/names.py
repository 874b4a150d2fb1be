"""The catalogue under its names on the command line."""

from typing import Any

from ..model import catalogue, kernels, nu, penalties

# The first five of each are in the order of LIBSVM's numbers.
SVM_TYPES = {
    "c-svc": catalogue.Hinge, "nu-svc": nu.NuHinge, "one-class": nu.OneClass,
    "epsilon-svr": catalogue.EpsilonInsensitive, "nu-svr": nu.NuEpsilonInsensitive,
}  # fmt: skip
KERNELS = {
    "linear": kernels.Linear, "polynomial": kernels.Polynomial, "rbf": kernels.RBF, "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed, "gaussian": kernels.Gaussian, "laplacian": kernels.Laplacian,
    "bspline": kernels.BSpline, "wavelet": kernels.Wavelet,
}  # fmt: skip
LOSSES = {
    "hinge": catalogue.Hinge, "squared-hinge": catalogue.SquaredHinge, "huber-hinge": catalogue.HuberHinge,
    "pinball": catalogue.Pinball, "least-squares": catalogue.LeastSquares, "logistic": catalogue.Logistic,
    "exponential": catalogue.Exponential, "nu-hinge": nu.NuHinge, "epsilon-insensitive": catalogue.EpsilonInsensitive,
    "quantile": catalogue.Quantile, "huber": catalogue.Huber, "nu-epsilon-insensitive": nu.NuEpsilonInsensitive,
    "one-class": nu.OneClass, "svdd": nu.SVDD,
}  # fmt: skip
PENALTIES = {"l2": penalties.L2, "l1": penalties.L1, "elastic-net": penalties.ElasticNet}


def look_up(option: str, name: str, table: dict[str, Any]) -> str:
    """The table's key for a name in any case, with or without hyphens, or for LIBSVM's number."""

    def bare(word: str) -> str:
        return word.lower().replace("-", "").replace("_", "")

    keys = {bare(key): key for key in table}
    if table in (SVM_TYPES, KERNELS):
        keys |= dict(zip("01234", table, strict=False))
    if table is KERNELS:
        keys["poly"] = "polynomial"
    if bare(name) not in keys or name.startswith("-"):
        raise ValueError(f"{option} {name} is unknown. Choose from: {', '.join(table)}.")
    return keys[bare(name)]


def build(option: str, text: str, table: dict[str, Any], **defaults: Any) -> Any:
    """The value that ``name:parameter=number,...`` stands for."""
    name, _, settings = text.partition(":")
    value = table[look_up(option, name, table)]()
    changes = {key: x for key, x in defaults.items() if key in value.parameters()}
    for setting in filter(None, settings.split(",")):
        key, _, number = setting.partition("=")
        try:
            changes[key.strip()] = float(number)
        except ValueError:
            raise ValueError(f"{option} takes NAME:PARAMETER=NUMBER, as in pinball:tau=0.3, not {text!r}.") from None
    return value.replace(**changes)
