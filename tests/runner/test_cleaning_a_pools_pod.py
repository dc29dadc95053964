"""What a pool's runner does with its pod's files between attempts. A folder stands for the container."""

import os

import pytest

from batchline.runner import image_files, mount_table
from batchline.runner.pool import cleanup
from batchline.runner.pool.cleanup import PodFiles

EMPTY_DIRS = ["scratch", "tmp", "dev/shm", "cache", "claim/home"]


@pytest.fixture(params=["compared", "watched"])
def root(tmp_path, monkeypatch, request):
    for name in (*EMPTY_DIRS, "app", "opt/venv", "tmp/mounted"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("app/main.py", "tmp/from-import"):
        (tmp_path / name).write_text("original")
    read_only = {str(tmp_path), str(tmp_path / "opt")}  # The tests may run as root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or str(path) not in read_only)
    monkeypatch.setattr(image_files, "WATCHED_FROM", 0 if request.param == "watched" else 1000)
    return tmp_path


def pod_files(root, **changes):
    mounts = dict.fromkeys(EMPTY_DIRS, True) | {"claim": False, "tmp/mounted": False} | changes
    table = {str(root / name): is_empty_dir for name, is_empty_dir in mounts.items()}
    return PodFiles(root, root / "scratch", [root / "claim/home", root / "app"], table)


def test_an_attempts_own_places_are_restored_and_the_pod_templates_volumes_are_shared(root):
    files = pod_files(root)
    for _ in range(2):
        for name in ("scratch", "tmp", "app", "opt/venv", "claim/home", "claim", "cache", "tmp/mounted"):
            (root / name / "left/deep").mkdir(parents=True, exist_ok=True)
        assert files.restore() is None
        left = sorted(str(path.parent.relative_to(root)) for path in root.rglob("left"))
        assert left == ["cache", "claim", "tmp/mounted"]
    assert (root / "tmp/from-import").exists()


@pytest.mark.parametrize("name", ["app/main.py", "tmp/from-import", "dev/shm/segment"])
def test_a_change_that_cannot_be_undone_makes_the_runner_leave(root, name):
    files = pod_files(root)
    (root / name).write_text("changed")
    assert files.restore()
    assert (root / name).exists()


def test_nothing_is_removed_from_a_tmp_that_other_pods_may_use(root):
    files = pod_files(root, tmp=False)
    assert files.restore() is None
    (root / "tmp/theirs").touch()
    assert files.restore() == f"there are new files in {root}/tmp"
    assert (root / "tmp/theirs").exists()


def test_an_image_that_is_too_large_to_check_makes_the_runner_leave(root, monkeypatch):
    monkeypatch.setattr(cleanup, "MAX_FILES", 3)
    assert "too many to check" in pod_files(root).restore()


def test_the_mount_table_tells_an_empty_dir_from_other_volumes(tmp_path):
    (tmp_path / "in memory").mkdir()
    (tmp_path / "in memory").chmod(0o2777)
    table = (
        "1 0 0:1 / / rw - overlay overlay rw\n"
        "2 1 8:1 /var/lib/kubelet/pods/1/volumes/kubernetes.io~empty-dir/a /tmp rw - ext4 /dev/sda1 rw\n"
        f"3 1 0:2 / {tmp_path}/in\\040memory rw shared:1 - tmpfs tmpfs rw\n"
        f"4 1 0:3 / {tmp_path}/of-the-node rw - tmpfs tmpfs rw\n"
        "5 1 8:2 / /data rw - ext4 /dev/sdb rw\n"
    )
    mounts = mount_table.parse(table.encode())
    assert [point for point in mounts if mounts[point]] == ["/tmp", f"{tmp_path}/in memory"]
    assert len(mounts) == 5
