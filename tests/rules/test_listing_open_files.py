import os

from batchline.system import linux


def test_a_path_that_is_too_long_to_show_hides_no_other_open_file(tmp_path):
    deep = os.open(tmp_path, os.O_RDONLY)
    for _ in range(20):
        os.mkdir("d" * 250, dir_fd=deep)
        outer, deep = deep, os.open("d" * 250, os.O_RDONLY, dir_fd=deep)
        os.close(outer)
    with open(tmp_path / "plain", "w") as plain:
        files, descriptors = linux.open_files(os.getpid()), linux.own_descriptors()
        os.close(deep)
        assert files[plain.fileno()] == str(tmp_path / "plain")
    assert (deep in files, deep in descriptors) == (False, True)
