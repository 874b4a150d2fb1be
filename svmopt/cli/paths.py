"""Checks on the files named, made before any long work."""

import errno
import os
from argparse import Namespace
from pathlib import Path


def model_format(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        head = file.read(100)
    if head.removeprefix(b"\xef\xbb\xbf").startswith(b"svm_type"):
        return "libsvm"
    return "svmopt" if head.startswith(b"PK") and b"svmopt.npy" in head else None


def put_data_first(args: Namespace) -> None:
    """LIBSVM names the data and then the model. The other order is just as clear."""
    if model_format(args.data) and not model_format(args.model):
        args.data, args.model = args.model, args.data


def check_output(path: str, *inputs: str | None) -> None:
    if os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, "it is a folder", path)
    if not os.path.exists(path) and not os.access(Path(path).resolve().parent, os.W_OK):
        raise OSError(errno.ENOENT, "its folder is missing or not writable", path)
    if os.path.isfile(path) and any(x and os.path.isfile(x) and os.path.samefile(path, x) for x in inputs):
        raise ValueError(f"{path} is an input of this command, so it is not overwritten.")
