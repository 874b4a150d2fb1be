import bz2
import gzip
import signal
import subprocess
import sys
import zipfile

import pytest

import svmopt as so

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space, and SIGKILL")

UNDER_A_CAP = """
import resource, sys, psutil, svmopt.io
cap = psutil.Process().memory_info().vms + 400_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        (svmopt.load if path.endswith(".svmopt") else svmopt.read_data)(path)
    except svmopt.TooLargeError as error:
        print(error)
"""

KILLED_WHILE_WRITING = """
import os, signal, sys, numpy, svmopt
model = svmopt.load(sys.argv[1])
def write_array(file, *arguments, **options):
    file.write(os.urandom(100_000))
    os.kill(os.getpid(), signal.SIGKILL)
numpy.lib.format.write_array = write_array
svmopt.save(model, sys.argv[1])
"""


def test_what_cannot_fit_is_refused_with_an_estimate(tmp_path):
    rows = b"1 1:1\n" * 200_000
    files = {
        "index.svm": f"1 1:1\n-1 {2**40}:1\n".encode(),
        "smaller-index.svm": b"1 2000000000:1\n",
        "rows.svm.gz": gzip.compress(rows) * 5000,
        "rows.csv.bz2": bz2.compress(b"0" * 1_000_000) * 50_000,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with (
        zipfile.ZipFile(tmp_path / "m.svmopt", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("svmopt.npy", "w") as member,
    ):
        for _ in range(250):
            member.write(bytes(1_000_000))
    command = [sys.executable, "-c", UNDER_A_CAP, *files, "m.svmopt"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    messages = result.stdout.splitlines()
    assert len(messages) == 5 and all("GB of memory" in message for message in messages), result.stderr
    assert "1,099,511,627,776" in messages[0] and "Renumber" in messages[0]


def test_a_small_file_that_expands_hugely_is_refused_whatever_the_memory(tmp_path):
    (tmp_path / "d.bz2").write_bytes(bz2.compress(b"0" * 1_000_000) * 1000)
    with pytest.raises(so.TooLargeError, match="expands to"):
        so.read_data(tmp_path / "d.bz2")


def test_a_kill_during_a_save_leaves_the_old_file(tmp_path):
    so.save(so.SVM().solve([[0], [2]], [0, 1]), path := tmp_path / "m")
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == before


def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "m").touch(0o600)
    (tmp_path / "link").symlink_to("m")
    so.save(so.SVM().solve([[0], [2]], [0, 1]), tmp_path / "link")
    assert so.load(tmp_path / "m").predict([[3]]) == 1 and (tmp_path / "m").stat().st_mode & 0o777 == 0o600
