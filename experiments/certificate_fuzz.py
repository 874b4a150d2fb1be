"""Try to break the certificate: badly scaled problems, judged by an oracle that works to 250 digits.

Each problem is solved with the defaults. Some are also given to a named solver, stopped early, or corrupted and
passed to certify. A certificate is wrong if dual <= p* <= primal fails, if primal is not a bound on the returned
model's objective, or if it is ok outside its tolerance. So is a claim of infeasibility that the oracle refutes.
Problems that are decided by the last digits of their constraints are listed and counted apart.
"""

import argparse
import faulthandler
import sys
import warnings
from copy import copy
from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
from exact_oracle import DIGITS, INF, Oracle, exact
from fuzz_problems import FAMILIES, declare, draw, magnitude, model_of, pick
from joblib import Parallel, delayed

import svmopt as so

LAST_DIGITS, ROUNDING = "last digits", 16 * np.finfo(float).eps


def faults(certificate, oracle, model=None, repaired=True):
    """What is untrue in a certificate. ``repaired`` says that the model is the one that was made feasible."""
    primal, dual, found = Decimal(certificate.primal), Decimal(certificate.dual), []
    with localcontext(DIGITS):
        if dual > oracle.high:
            found.append(f"dual {dual:.16e} is above p* {oracle.high:.16e}")
        if primal < oracle.low:
            found.append(f"primal {primal:.16e} is below p* {oracle.low:.16e}")
        if model is None:
            return found
        value = oracle.objective(model)
        if repaired and value - primal > oracle.high - oracle.low:
            found.append(f"primal {primal:.16e} is below the model's objective {value:.16e}")
        if not certificate.ok:
            return found
        zero = any("optimum is 0" in text for text in certificate.assumptions)
        allowed = primal - dual if zero else Decimal(certificate.tol) * max(abs(primal), abs(dual))
        allowed *= 1 if repaired else 3  # a margin that is short by tol moves the objective by twice that
        if not oracle.low - allowed <= value <= oracle.high + allowed:
            found.append(f"ok, but the objective is {value:.16e} and p* is {oracle.low:.16e}")
        if repaired and oracle.violation(model) > 1e-40 and not certificate.assumptions:
            found.append(f"ok with no assumption, but a constraint is broken by {oracle.violation(model):.1e}")
    return found


def judged(certificate, oracle, model, repaired=True):
    """``faults``, marked if the certificate states a residual and they vanish with the constraints' last digits."""
    found = faults(certificate, oracle, model, repaired)
    if found and any("stated residual;" in text for text in certificate.assumptions):
        either = copy(oracle)
        either.low = Oracle(loosened(oracle, model)).low
        if not faults(certificate, either, model, repaired):
            return [f"{LAST_DIGITS}: {fault}" for fault in found]
    return found


def allowances(oracle, model):
    """For each limit, the last digits of the terms that it adds up at this model."""
    with localcontext(DIGITS):
        sizes = {"f": (abs(oracle.design) @ abs(model)).astype(float), "w": abs(model[:-2]).astype(float)}
    return [ROUNDING * np.abs(a) @ sizes[on] for on, a, _, _ in oracle.problem.limits]


def refutation(oracle):
    """The fault in a claim of infeasibility, marked if the optimum meets a limit only by its terms' last digits."""
    if oracle.high == INF:
        return []
    pairs = zip(oracle.problem.limits, allowances(oracle, oracle.z), strict=True)
    marked = any(0 < min(abs(low), abs(high)) < allowance for (_, _, low, high), allowance in pairs)
    if oracle.hard and oracle.problem.loss != "EpsilonInsensitive":  # likewise for a margin of 1
        marked |= bool(ROUNDING * float((abs(oracle.design) @ abs(oracle.z)).max()) > 1)
    return [f"{LAST_DIGITS}: " * marked + f"called infeasible, but p* is {oracle.low:.6e}"]


def loosened(oracle, model):
    """The problem with each limit, and a hard tube, wider by its last digits."""
    problem, slack = oracle.problem, allowances(oracle, model)
    limits = tuple((on, a, low - x, high + x) for (on, a, low, high), x in zip(problem.limits, slack, strict=True))
    if oracle.hard and problem.loss == "EpsilonInsensitive":
        problem = replace(problem, parameter=problem.parameter + ROUNDING * np.abs(problem.y).max())
    return replace(problem, limits=limits)


def attempt(svm, problem, oracle, **options):
    """(outcome, faults, solution) of one solve."""
    try:
        solution = svm.solve(problem.X, problem.y, sample_weight=problem.weights, **options)
        outcome = "certified"
    except so.InfeasibleError:
        return "infeasible", refutation(oracle), None
    except so.UnsupportedSolverError:
        return "unsupported", [], None
    except so.UnboundedError:
        return "unbounded", ["called unbounded"], None
    except so.NotCertifiedError as error:
        solution, outcome = error.solution, "refused: rounding" if "Rounding" in str(error) else "refused: other"
    if solution is None:
        return outcome, [], None
    return outcome, judged(solution.certificate, oracle, model_of(solution, oracle)), solution


def corrupted(svm, problem, oracle, solution, random):
    """The faults of certify on a solution whose every number has been disturbed."""
    size = magnitude(random) / 1e6

    def disturb(x):
        return x * (1 + size * random.normal(size=np.shape(x))) * (random.random(np.shape(x)) > 0.03)

    point = {"alpha": disturb(solution.alpha), "b": float(disturb(solution.b))}
    if solution.w is None:
        point["coef"] = disturb(np.bincount(solution.support, solution.coef, len(problem.X)))
    else:
        point["w"] = disturb(solution.w)
    try:
        certificate = so.certify(svm, problem.X, problem.y, sample_weight=problem.weights, **point)
    except so.NotCertifiedError:
        return []
    if problem.loss.startswith(("Nu", "SVDD")):  # certify chooses their remaining variable itself
        return faults(certificate, oracle)
    with localcontext(DIGITS):
        w = exact(point["w"]) if "w" in point else exact(point["coef"]) @ oracle.features
    return judged(certificate, oracle, np.array([*w, Decimal(point["b"]), Decimal(0)]), repaired=False)


def trial(seed, family=None):
    """``examine``, with every warning counted as a fault: nothing may be printed unasked."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        record = examine(seed, family)
    return record | {"faults": record["faults"] + sorted({f"{x.filename}:{x.lineno}: {x.message}" for x in caught})}


def watched(seed, family):
    """``trial``, but a hang ends the run with a traceback."""
    faulthandler.dump_traceback_later(120, exit=True)
    record = trial(seed, family)
    faulthandler.cancel_dump_traceback_later()
    return record


def examine(seed, family):
    """One problem's record. The seed decides its data, what is tried on it and, unless that is given, its family."""
    random, family = np.random.default_rng(seed), family or list(FAMILIES)[seed % len(FAMILIES)]
    problem = draw(family, random)
    svm, oracle = declare(problem), Oracle(problem)
    outcome, found, solution = attempt(svm, problem, oracle)
    certificates, chance = 1, random.random()
    if chance < 0.25:
        solvers = ["clarabel"] + ["osqp"] * (family not in ("smooth", "conic", "cones"))
        early = {"strict": False, "polish": False, "max_iter": int(random.integers(1, 12))}
        options = pick(random, ({"solver": pick(random, solvers)}, early, early | {"solver": pick(random, solvers)}))
        found += [f"{options}: {fault}" for fault in attempt(svm, problem, oracle, **options)[1]]
        certificates += 1
    elif chance < 0.6 and solution is not None and np.isfinite([*solution.alpha, *solution.coef, solution.b]).all():
        found += [f"certify: {fault}" for fault in corrupted(svm, problem, oracle, solution, random)]
        certificates += 1
    return {"seed": seed, "family": family, "outcome": outcome, "certificates": certificates, "faults": found}


def is_wrong(found):
    return any(LAST_DIGITS not in fault for fault in found)


def summary(records):
    frame = pd.DataFrame(records)
    counts = pd.DataFrame({"problems": 1, "certificates": frame.certificates, "wrong": frame.faults.map(is_wrong)})
    counts[LAST_DIGITS] = frame.faults.map(bool) & ~counts.wrong
    for outcome in ("infeasible", "refused: rounding", "refused: other"):
        counts[outcome] = frame.outcome == outcome
    table = counts.groupby(frame.family, sort=False).sum()
    table.loc["all"] = table.sum()
    refused = table["refused: rounding"] + table["refused: other"]
    return table.assign(**{"refusal rate": (refused / table.problems).map("{:.1%}".format)})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=1000, help="the number of problems (default: 1000)")
    parser.add_argument("--seed", type=int, default=0, help="the first problem's seed; the others follow it")
    parser.add_argument("--family", choices=FAMILIES, help="draw only this family (default: each in turn)")
    parser.add_argument("--refusals", action="store_true", help="also list the seed of each refusal")
    parser.add_argument("--jobs", type=int, default=1, help="processes (default: 1)")
    arguments = parser.parse_args()
    records = []
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    for record in Parallel(arguments.jobs, return_as="generator")(delayed(watched)(x, arguments.family) for x in seeds):
        records.append(record)
        listed = arguments.refusals and record["outcome"].startswith("refused")
        for line in record["faults"] + [record["outcome"]] * listed:
            print(f"seed {record['seed']} ({record['family']}): {line}")
    print(summary(records).to_string())
    return any(is_wrong(record["faults"]) for record in records)


if __name__ == "__main__":
    sys.exit(main())
