"""svmopt demo"""

from argparse import Namespace

from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from ..cross_checking import cross_check
from ..model.kernels import RBF
from ..svm import SVM
from .running import Outcome


def run(args: Namespace) -> Outcome:
    X, y = load_breast_cancer(return_X_y=True)
    checks = {
        f"Breast cancer (Wisconsin): {len(X)} rows of {X.shape[1]} features, unscaled": cross_check(SVM(), X, y),
        "Every third row, standardised, with a kernel": cross_check(SVM(kernel=RBF(gamma=0.03)), scale(X[::3]), y[::3]),
    }
    ok = all(check.ok for check in checks.values())
    text = "\n\n".join(f"{title}\n{check}" for title, check in checks.items())
    fields = [{"data": title} | check.to_dict() for title, check in checks.items()]
    return Outcome(text, {"ok": ok, "checks": fields}, ok)
