"""The primal, the dual and the KKT conditions of a declaration, read off the terms that the solvers use."""

import math
from typing import Any

from ..model.declaration import Declaration
from ..model.losses import CLASSIFICATION, REGRESSION, ScalarLoss
from ..model.terms import decompose
from .notation import Line, cases, combination, interval, number

Sections = dict[str, list[Line]]


def primal(svm: Declaration, penalty: tuple[float, float] | None, cost: str) -> list[Line]:
    """``penalty`` is (a, b) for a |w|^2 / 2 + b |w|_1, and ``cost`` the symbol of a row's factor."""
    loss, hard = svm.loss, math.isinf(svm.C)
    size = combination((penalty[0], "|w|^2 / 2"), (penalty[1], "|w|_1")) if penalty else "penalty(w)"
    objective = size if hard else f"{size} + sum_i {cost} loss_i"
    if loss.statement is not None:
        objective = loss.statement.primal.replace("{size}", size)
    lines = [Line("minimise", objective + " + cost" * (svm.extra_cost is not None))]
    demands = [Line("", "loss_i <= 0  for each i")] * hard + [Line("", "", repr(c)) for c in svm.constraints]
    lines += [line._replace(label="" if i else "subject to") for i, line in enumerate(demands)]
    model = "<w, x_i>" if svm.kernel.linear else "<w, phi_i>"
    lines.append(Line("where", f"f_i = {model}" + " + b" * svm.has_intercept))
    if not svm.kernel.linear:
        lines.append(Line("", "<phi_i, phi_j> = K_ij", f"is the kernel {svm.kernel!r}"))
    if isinstance(loss, ScalarLoss):
        x = _argument(loss)
        lines.append(Line("", f"loss_i = loss({x}_i),  {x}_i = " + ("y_i f_i" if x == "m" else "y_i - f_i")))
        pieces = cases(loss.profile, x) if loss.profile else []
        lines += [Line("", f"loss({x}) = {piece}") for piece in pieces] or [Line("", f"loss({x}) =", _written(loss))]
    elif loss.statement is None:
        lines.append(Line("", "loss_i", f"is entry i of {loss!r}"))
    lines += [Line("", "penalty(w)", f"is {svm.penalty!r}")] * (penalty is None)
    lines += [Line("", "cost", f"is {svm.extra_cost!r}")] * (svm.extra_cost is not None)
    if not hard:
        lines.append(Line("", f"C = {number(svm.C)}" + ",  C_i = C weight_i" * (cost != "C")))
    if loss.statement is not None:
        lines.append(Line("", f"{loss.statement.symbols}", f"for {loss!r}"))
    return lines


def _argument(loss: ScalarLoss) -> str:
    return "m" if loss.task == CLASSIFICATION else "r"


def _written(loss: ScalarLoss) -> str:
    import cvxpy as cp

    return str(loss.of(cp.Variable(name=_argument(loss))))


def box_dual(svm: Declaration, penalty: tuple[float, float], cost: str) -> Sections:
    """The dual and the KKT conditions, for a loss of each row's decision value and linear constraints."""
    loss, constrained = svm.loss, bool(svm.constraints)
    signed = "alpha_i y_i" if loss.task == CLASSIFICATION else "alpha_i"
    pull = f"sum_i {signed} {'x_i' if svm.kernel.linear else 'phi_i'}" + " + sum_j lambda_j g_j" * constrained
    gain, bounds, slackness = _loss_part(svm, cost)
    if svm.has_intercept and not loss.owns_intercept:
        bounds.append(f"sum_i {signed}" + " + sum_j lambda_j e_j" * constrained + " = 0")
    quadratic, absolute = penalty
    gain += " + sum_j lambda_j c_j" * constrained
    if not quadratic:
        bounds.append(f"max_k |v_k| <= {number(absolute)}")
    elif absolute:
        gain += f" - sum_k max(|v_k| - {number(absolute)}, 0)^2 / {number(2 * quadratic)}"
    elif constrained or quadratic != 1:
        gain += f" - <v, v> / {number(2 * quadratic)}"
    else:
        products = "<x_i, x_j>" if svm.kernel.linear else "K_ij"
        half = "" if loss.measures_distance else " / 2"
        gain += f" - sum_ij alpha_i alpha_j {'y_i y_j ' * (loss.task == CLASSIFICATION)}{products}{half}"
    gain = gain.removeprefix("0 ").removeprefix("+ ")
    dual = [Line("maximise", f"C ({gain})" if loss.measures_distance else gain)]
    dual += [Line("" if i else "subject to", bound) for i, bound in enumerate(bounds)]
    if constrained:
        dual.append(Line("", "lambda_j >= 0", "(free for an equality)"))
        dual.append(Line("where", "<g_j, w> + e_j b >= c_j", "are the constraints, as linear pieces"))
        slackness.append("lambda_j (<g_j, w> + e_j b - c_j) = 0")
    if constrained or penalty != (1, 0):
        dual.append(Line("" if constrained else "where", f"v = {pull}"))
    if "loss*" in gain or "loss_i*" in gain:
        dual.append(Line("", "loss*(s) = max_x (s x - loss(x))", "is the conjugate"))
    stationarity = "v is a subgradient of penalty at w" if absolute else f"{combination((quadratic, 'w'))} = {pull}"
    demands = ["loss_i <= 0"] * math.isinf(svm.C) + ["<g_j, w> + e_j b >= c_j"] * constrained
    kkt = [Line("stationarity", stationarity)]
    kkt.append(Line("primal feasibility", ",  ".join(demands), "" if demands else "every (w, b) is feasible"))
    kkt.append(Line("dual feasibility", "", "the dual's constraints"))
    kkt += [Line("" if i else "complementarity", text) for i, text in enumerate(slackness)]
    return {"Dual": dual, "KKT conditions": kkt}


def _loss_part(svm: Declaration, cost: str) -> tuple[str, list[str], list[str]]:
    """The loss's part of the dual objective, the multipliers' constraints, and complementarity."""
    loss = svm.loss
    if loss.statement is not None:
        return loss.statement.gain, list(loss.statement.bounds), list(loss.statement.slackness)
    if not isinstance(loss, ScalarLoss):
        return f"-sum_i {cost} loss_i*(-alpha_i / {cost})", [], [f"-alpha_i / {cost} is a subgradient of loss_i at f_i"]
    # In regression the residual falls as f grows, so alpha is minus the terms' beta.
    x, sign = _argument(loss), -1 if loss.task == REGRESSION else 1
    targets = [(1, "sum_i y_i alpha_i")] * (sign < 0)
    if loss.profile is None:
        slope = f"{'-' * (sign > 0)}alpha_i / {cost}"
        gain = combination(*targets, (-1, f"sum_i {cost} loss*({slope})"))
        return gain, [], [f"{slope} is a subgradient of loss at {x}_i"]
    (terms, constant), hard = decompose(loss.profile), math.isinf(svm.C)
    names = ["alpha_i"] if len(terms) == 1 else [f"beta_i{k + 1}" for k in range(len(terms))]
    parts, bounds, slackness = list[tuple[Any, str]](targets), [], []
    for name, (t, lo, hi, d) in zip(names, terms, strict=True):
        low, high = sorted(sign * (end * math.inf if hard and end else end) for end in (lo, hi))
        parts += [(sign * t, f"sum_i {name}"), (0 if hard else -d / 2, f"sum_i {name}^2 / {cost}")]
        bounds.append(interval(low, name, high, cost))
        level = combination((t, ""), (0 if hard else -sign * d, f"{name} / {cost}"))
        if low == high:
            continue
        for end, relation in zip((low, high), (">=", "<=")[::sign], strict=True):
            slackness += (
                [f"{x}_i {relation} {level}  if {interval(end, name, end, cost)}"] if math.isfinite(end) else []
            )
        inside = f"  if {interval(low, name, high, cost).replace('=', '')}"
        slackness.append(f"{x}_i = {level}" + inside * (math.isfinite(low) or math.isfinite(high)))
    bounds += [f"alpha_i = {' + '.join(names)}"] * (len(names) > 1)
    return combination(*parts, (constant, f"sum_i {cost}")), bounds, slackness


def conic_dual(cones: str) -> Sections:
    dual = [
        Line("maximise", "-x'P x / 2 - h'z"),
        Line("subject to", "P x + c + A'z = 0,  z in K*"),
        Line("where", "min x'P x / 2 + c'x,  h - A x in K", "is the primal as a cone program, up to a constant"),
        Line("", "K", f"is {cones}"),
    ]
    kkt = [
        Line("stationarity", "P x + c + A'z = 0"),
        Line("primal feasibility", "h - A x in K"),
        Line("dual feasibility", "z in K*"),
        Line("complementarity", "z'(h - A x) = 0"),
    ]
    return {"Dual (conic)": dual, "KKT conditions": kkt}
