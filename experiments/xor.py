"""XOR with the kernel (1 + x.z)^2, step by step."""

import numpy as np
from command import run

import svmopt as so

X, y = np.array([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]), np.array([-1.0, 1.0, 1.0, -1.0])


def features(X):
    x1, x2 = X.T
    return np.c_[np.ones(len(X)), x1**2, 2**0.5 * x1 * x2, x2**2, 2**0.5 * x1, 2**0.5 * x2]


def main(small):
    try:
        so.hard_margin_primal(X, y).solve()
    except so.NotSeparableError as error:
        print(f"1. No line will do. {error}")
    kernel = so.Polynomial(degree=2, gamma=1, coef0=1)
    print(f"2. The Gram matrix of {kernel}:\n{kernel(X, X)}")
    alpha = np.linalg.solve(np.outer(y, y) * kernel(X, X), np.ones(4))
    print(f"3. The dual's gradient vanishes at alpha = {alpha}, which is feasible: y'alpha = {abs(y @ alpha):.3f}")
    w = (alpha * y) @ features(X)
    print(f"4. w = sum alpha y phi = {w.round(4) + 0}, so f(x) = {w[2] * 2**0.5:g} x1 x2")
    dual, primal = so.kernel_dual(X, y, kernel, C=np.inf).solve(), so.hard_margin_primal(features(X), y).solve()
    print(f"5. svmopt: the kernel dual gives d* = {dual.certificate.dual:.6g} at alpha = {dual.alpha.round(6)}")
    print(f"   and the primal on phi gives p* = {primal.objective:.6g} at w = {primal.w.round(4) + 0}")
    return so.plots.boundary(dual, X, y).figure


if __name__ == "__main__":
    run(main, __doc__)
