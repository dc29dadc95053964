"""What a shared pod does with the folders of its image between steps."""

import pytest

from batchline.protocol.runner_paths import RunnerPaths
from batchline.runner import image_files, mount_table, pod_cleanup
from batchline.runner.image_files import ImageFiles


@pytest.fixture
def home(tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/rc").write_text("original")
    return tmp_path


def test_what_a_step_added_is_removed_but_not_from_a_volume(home):
    image = ImageFiles([home, home / "volume/inbox"], ["/", str(home / "volume")])
    for name in ("settings/cache/token", "volume/inbox/rows"):
        (home / name).parent.mkdir()
        (home / name).touch()
    (home / "link").symlink_to(home / "volume")
    assert image.restore()
    left = sorted(str(path.relative_to(home)) for path in home.rglob("*"))
    assert left == ["settings", "settings/rc", "volume", "volume/inbox", "volume/inbox/rows"]


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.write_text("edited"),
        lambda file: file.unlink(),
        lambda file: file.parent.chmod(0o711),
    ],
    ids=["edited", "deleted", "mode"],
)
def test_a_change_to_the_images_own_files_needs_a_new_pod(home, change):
    image = ImageFiles([home], ["/"])
    change(home / "settings/rc")
    assert not image.restore()


def test_folders_that_are_too_large_to_compare_need_a_new_pod(home, monkeypatch):
    monkeypatch.setattr(image_files, "MAX_FILES", 2)
    assert not ImageFiles([home], ["/"]).restore()


def test_a_share_that_a_step_has_mounted_needs_a_new_pod(home, monkeypatch):
    paths, mounts = RunnerPaths(home / "runner"), ["/"]
    monkeypatch.setattr(pod_cleanup, "POD_PATHS", paths)
    monkeypatch.setattr(pod_cleanup, "TMP", home / "tmp")
    monkeypatch.setattr(pod_cleanup, "SHARED", ())
    monkeypatch.setattr(mount_table, "read", mounts.copy)
    monkeypatch.setattr(pod_cleanup, "_folders_that_steps_write", lambda: [home])
    monkeypatch.setattr(pod_cleanup.process_tree, "has_children", lambda: False)
    monkeypatch.setattr(pod_cleanup.linux, "container_memory_kills", lambda: 0)
    pod = pod_cleanup.PodCleaner(paths)
    assert pod.restore()
    mounts.append(str(home / "volume"))
    (home / "volume/rows").touch()
    assert not pod.restore()
    assert (home / "volume/rows").exists()
