"""What is timed. Every call goes through a public interface."""

import warnings
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
from sets import layouts, load
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from timing import Run

import svmopt as so

warnings.simplefilter("ignore")  # the peers' convergence warnings; the table shows their gaps
PEERS = {"intelex": "sklearnex.svm"} if find_spec("sklearnex") else {}
PEERS["scikit-learn"] = "sklearn.svm"


@dataclass
class Case:
    name: str
    ours: list
    peers: dict
    rivals: tuple = ()  # the peers that the ratio is taken against; by default all
    limit: float = 40


def warmed(call, X, y, gap=lambda result: None):
    """A run of call(X, y), after one on a few rows."""

    def prepare():
        few = np.random.default_rng(0).permutation(len(y))[: min(len(y) // 5, 2500)]
        call(X[few], y[few])
        return partial(call, X, y)

    return [Run(prepare, gap)]


def certified_gap(result):
    return (result.certificate if isinstance(result, so.Solution) else result.certificate_).relative_gap


def fit(module, kind, parameters, X, y):
    extra = {"cache_size": 2000} if module in PEERS.values() else {}
    return getattr(import_module(module), kind)(**parameters, **extra).fit(X, y)


def estimator_case(description, kind="SVC", **parameters):
    X, y = load(description)

    def runs(module, gap):
        call = partial(fit, module, kind, parameters)
        return [run for Z in layouts(X) for run in warmed(call, Z, y, gap)]

    def true_gap(model):
        return so.audit(model, layouts(X)[0 if isinstance(model.support_vectors_, np.ndarray) else -1], y).relative_gap

    peers = {p: runs(m, true_gap) for p, m in PEERS.items() if (p, kind) != ("intelex", "OneClassSVM")}  # it has none
    settings = ", ".join(f"{name}={value}" for name, value in parameters.items())
    name = f"{'' if kind == 'SVC' else kind + ': '}{description}, {X.shape[0]:,} x {X.shape[1]:,}; {settings}"
    return Case(name, runs("svmopt.estimators", certified_gap), peers)


def classification(rows):
    return (estimator_case(description, C=C, gamma=gamma) for description, C, gamma in rows)


KERNEL = [
    ("magic04 standardised", 10, 0.1), ("a9a", 1, 0.05), ("w8a", 8, 0.05), ("ijcnn1", 32, 2),
    ("cod-rna standardised", 10, 0.5), ("letter_scale halves", 16, 2), ("skin_nonskin 60000 standardised", 1, 1),
    ("credit-default standardised", 0.1, 0.05), ("magic04 standardised", 1000, 0.1), ("phishing", 100, 0.05),
    ("covtype15k halves standardised", 100, 0.05), ("usps halves", 10, 0.01), ("usps halves enlarged", 10, 0.004),
    ("reuters", 1, 1),
]  # fmt: skip
UNTUNED = [
    ("ijcnn1.t 40000", 2, 0.5), ("a9a.t", 30, 0.02), ("cod-rna.t 30000 standardised", 200, 0.125),
    ("pendigits halves standardised", 5, 0.2), ("shuttle.t halves", 1, 0.001), ("news20 halves 8000", 10, 0.001),
]  # fmt: skip
MULTICLASS = [
    ("letter_scale", 16, 2),
    ("usps", 10, 0.01),
    ("shuttle standardised", 10, 0.1),
    ("covtype15k standardised", 10, 0.05),
]
SMALL = [("heart_scale", 1, 0.077), ("diabetes 300 standardised", 10, 0.125), ("splice_scale 300", 1, 0.017)]


def others():
    yield estimator_case("cadata standardised unit-targets", "SVR", C=1, gamma=0.125, epsilon=0.1)
    yield estimator_case("abalone_scale", "SVR", C=10, gamma=1, epsilon=0.5)
    yield estimator_case("cadata standardised unit-targets", "NuSVR", C=1, gamma=0.125, nu=0.3)
    yield estimator_case("magic04 standardised", "NuSVC", nu=0.35, gamma=0.1)
    yield estimator_case("ijcnn1", "OneClassSVM", nu=0.1, gamma=0.5)
    yield estimator_case("htru2 standardised", "OneClassSVM", nu=0.5, gamma=0.125)


def beyond_rbf():
    yield estimator_case("magic04 standardised", kernel="poly", degree=3, coef0=1)
    yield estimator_case("a9a", kernel="poly", degree=2, coef0=1)
    yield estimator_case("usps halves", kernel="poly", C=10)
    yield estimator_case("letter_scale", kernel="linear")
    yield estimator_case("usps", kernel="linear")
    for description in ("a9a", "reuters"):
        X, y = load(description)
        svm, peer = so.SVM(so.SquaredHinge(), penalty=so.L1()), LinearSVC(penalty="l1", random_state=0)

        def gap(model, svm=svm, X=X, y=y):
            return so.certify(svm, X, y, w=model.coef_, b=model.intercept_).relative_gap

        X, name = layouts(X)[-1], f"L1 with the squared hinge, {description}, {X.shape[0]:,} x {X.shape[1]:,}"
        yield Case(name, warmed(svm.solve, X, y, certified_gap), {"LIBLINEAR": warmed(peer.fit, X, y, gap)})


def prediction():
    def runs(module, X, y, Z, **parameters):
        def prepare():
            model = fit(module, "SVC", parameters, X, y)
            model.predict(Z[:100])
            return partial(model.predict, Z)

        return [Run(prepare)]

    for name, C, gamma in (("ijcnn1", 32, 2), ("a9a", 1, 0.05), ("letter_scale", 16, 2), ("usps", 10, 0.01)):
        (X, y), Z = load(f"{name} 15000"), layouts(load(f"{name}.t")[0])[0]
        Z = np.pad(Z, ((0, 0), (0, X.shape[1] - Z.shape[1])))
        each = partial(runs, X=layouts(X)[0], y=y, Z=Z, C=C, gamma=gamma)
        yield Case(f"{name}, {len(Z):,} test rows", each("svmopt.estimators"), {p: each(m) for p, m in PEERS.items()})


def linear_case(description, C):
    X, y = load(description)
    svm, signs = so.SVM(C=C), np.where(y == y.max(), 1.0, -1.0)

    def excess(w, b):
        return so.certify(svm, X, y, w=w, b=b).relative_gap

    def rehline(Z, y):
        Z = np.column_stack([Z, np.ones(len(y))])
        return import_module("rehline").plqERM_Ridge(loss={"name": "svm"}, C=C).fit(Z, y)

    def runs(call, gap):
        return [run for Z in layouts(X)[::-1] for run in warmed(call, Z, signs, gap)]

    peers = {
        "LIBLINEAR": runs(LinearSVC(C=C, loss="hinge", random_state=0).fit, lambda m: excess(m.coef_, m.intercept_))
    }
    if find_spec("rehline") and isinstance(Z := layouts(X)[0], np.ndarray):
        peers["ReHLine"] = warmed(rehline, Z, signs, lambda m: excess(m.coef_[:-1], m.coef_[-1]))
    name = f"{description}, {X.shape[0]:,} x {X.shape[1]:,}; C={C:g}"
    return Case(name, runs(svm.solve, certified_gap), peers, ("LIBLINEAR",))


LINEAR = [
    ("a9a", 1), ("w8a", 1), ("ijcnn1", 1), ("ijcnn1", 0.01), ("cod-rna standardised", 1), ("magic04 standardised", 1),
    ("usps halves", 1), ("cod-rna", 1), ("credit-default", 1), ("covtype15k halves", 1), ("reuters", 1),
    ("news20 halves", 0.01),
]  # fmt: skip


def handwritten_dual(gamma, tau, X, y, **options):
    alpha, Q = cp.Variable(len(y)), rbf_kernel(X, gamma=gamma) * np.outer(y, y)
    objective = cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(Q)) / 2)
    cp.Problem(objective, [alpha >= -tau, alpha <= 1, y @ alpha == 0]).solve(**options)
    return alpha.value


def handwritten_primal(objective, X, y, **options):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cp.Problem(cp.Minimize(objective(w, cp.multiply(y, X @ w + b)))).solve(**options)
    return w.value, b.value


def variants():
    for description, gamma in (("magic04 2000 standardised", 0.1), ("ijcnn1 2000", 2)):
        X, y = load(description)
        X, svm = layouts(X)[0], so.SVM(so.Pinball(0.3), kernel=so.RBF(gamma))

        def one_line(X, y, svm=svm):
            return svm.replace(loss=so.MarginLoss(lambda m: cp.maximum(1 - m, 0.3 * (m - 1)))).solve(X, y)

        def gap(alpha, svm=svm, X=X, y=y):
            return so.certify(svm, X, y, alpha=alpha).relative_gap

        peers = {
            "cvxpy": warmed(partial(handwritten_dual, gamma, 0.3), X, y, gap),
            "svmopt's Pinball": warmed(svm.solve, X, y, certified_gap),
        }
        yield Case(f"Pinball loss, {description}", warmed(one_line, X, y, certified_gap), peers, ("cvxpy",))


def formulations():
    def hinge(w, m):
        return cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - m))

    for solver, options in (("osqp", {"eps_abs": 1e-7, "eps_rel": 1e-7, "max_iter": 10**6}), ("clarabel", {})):
        for form, description in (("dual", "magic04 1000 standardised"), ("primal", "magic04 5000 standardised")):
            X, y = load(description)
            svm = so.SVM(kernel=so.RBF(0.1) if form == "dual" else so.Linear())
            by_hand = partial(handwritten_dual, 0.1, 0) if form == "dual" else partial(handwritten_primal, hinge)

            def ours(X, y, svm=svm, form=form, solver=solver):
                return getattr(svm, form)(X, y).solve(solver)

            def gap(found, svm=svm, form=form, X=X, y=y):
                point = {"alpha": found} if form == "dual" else {"w": found[0], "b": found[1]}
                return so.certify(svm, X, y, **point).relative_gap

            peer = warmed(partial(by_hand, solver=solver.upper(), **options), X, y, gap)
            yield Case(f"{solver}, {form}, {description}", warmed(ours, X, y, certified_gap), {"cvxpy": peer})


def conic():
    def groups(w):
        return 30 * (cp.norm(w[:4]) + cp.norm(w[4:]))

    problems = {
        "Logistic loss": (so.SVM(so.Logistic()), lambda w, m: cp.sum_squares(w) / 2 + cp.sum(cp.logistic(-m))),
        "Robust SVM": (
            so.SVM(so.Loss(lambda v: cp.pos(1 - cp.multiply(v.y, v.f) + 0.1 * v.norm))),
            lambda w, m: cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - m + 0.1 * cp.norm(w))),
        ),
        "Group lasso": (so.SVM(penalty=so.Penalty(groups)), lambda w, m: groups(w) + cp.sum(cp.pos(1 - m))),
    }
    for description in ("cod-rna 20000 standardised", "ijcnn1 20000 standardised"):
        X, y = load(description)
        for name, (svm, objective) in problems.items():
            peer = warmed(partial(handwritten_primal, objective, solver="CLARABEL"), X, y)
            yield Case(f"{name}, {description}", warmed(svm.solve, X, y, certified_gap), {"cvxpy": peer})


def paths():
    values = np.geomspace(0.1, 100, 20)
    for description, gamma in (("magic04 8000 standardised", 0.1), ("ijcnn1 15000", 2), ("a9a 6000", 0.05)):
        X, y = load(description)

        def ours(X, y, gamma=gamma):
            return so.path(so.SVM(kernel=so.RBF(gamma)), X, y, "C", values)

        def twenty_fits(X, y, gamma=gamma):
            return [fit("sklearn.svm", "SVC", {"C": C, "gamma": gamma}, X, y) for C in values]

        run = warmed(ours, layouts(X)[0], y, lambda solutions: max(map(certified_gap, solutions)))
        peer = [run for Z in layouts(X)[::-1] for run in warmed(twenty_fits, Z, y)]
        yield Case(f"{description}; 20 values of C from 0.1 to 100", run, {"scikit-learn": peer})


def scale():
    for description, C, gamma in (("skin_nonskin standardised", 10, 1), ("cod-rna.t standardised", 10, 0.5)):
        case = estimator_case(description, C=C, gamma=gamma)
        yield Case(case.name, case.ours, {})


def small():
    for case in classification(SMALL):
        yield Case(case.name, case.ours, case.peers, ("scikit-learn",))


GROUPS = {
    "kernel": partial(classification, KERNEL),
    "untuned": partial(classification, UNTUNED),
    "linear": lambda: (linear_case(*row) for row in LINEAR),
    "variants": variants,
    "others": others,
    "multiclass": partial(classification, MULTICLASS),
    "beyond-rbf": beyond_rbf,
    "prediction": prediction,
    "paths": paths,
    "small": small,
    "formulations": formulations,
    "conic": conic,
    "scale": scale,
}
