import errno
import itertools
from pathlib import Path

import pytest

from remend import InputError, Shape
from remend.io import check_folder, check_writable, load, write, writing_folder


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write_set(folder, content, inputs=()):
    with writing_folder(folder, "set", inputs=inputs) as stage:
        for name, text in content.items():
            (stage / name).write_text(text)


def test_its_own_file_is_replaced(tmp_path, lump):
    write(lump(0), tmp_path / "new" / "a.ply")
    write(lump(1), tmp_path / "new" / "a.ply")
    assert (load(tmp_path / "new" / "a.ply").points == lump(1).points).all()


def test_other_files_changed_files_links_and_inputs_are_never_replaced(tmp_path, lump):
    (tmp_path / "theirs.ply").write_text("mine")
    for name in "changed.ply", "input.ply":
        write(lump(), tmp_path / name)
    (tmp_path / "changed.ply").write_text("edited")
    (tmp_path / "link.ply").symlink_to(tmp_path / "theirs.ply")
    shape, before = load(tmp_path / "input.ply"), snapshot(tmp_path)
    for name, cause in [
        ("theirs", "not from"),
        ("changed", "was changed"),
        ("link", "not from"),
        ("input", "an input"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_writable(tmp_path / f"{name}.ply", inputs=[shape])
        with pytest.raises(InputError, match=cause):
            write(shape, tmp_path / f"{name}.ply")
    assert snapshot(tmp_path) == before


def test_a_new_set_removes_what_is_left_of_the_old_but_for_inputs_and_edits(tmp_path):
    write_set(tmp_path, dict.fromkeys(["a", "stale", "input", "edited"], "old"))
    (tmp_path / "edited").write_text("mine")
    write_set(tmp_path, {"a": "new"}, inputs=[tmp_path / "input"])
    found = {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()}
    assert found == {"a": "new", "input": "old", "edited": "mine"}


def test_a_record_from_elsewhere_cannot_remove_files_outside_the_folder(tmp_path):
    write_set(tmp_path / "out", {"a": "same"})
    (tmp_path / "a").write_text("same")
    record = tmp_path / "out" / ".remend" / "set.json"
    record.write_text(record.read_text().replace('"a"', '"../a"'))
    write_set(tmp_path / "out", {"b": "new"})
    assert (tmp_path / "a").exists()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_at_any_step_leaves_the_earlier_set_whole(tmp_path, monkeypatch, failure):
    write_set(tmp_path, {"a": "old", "b": "old"})
    before, replace = snapshot(tmp_path), Path.replace
    expected = InputError if isinstance(failure, OSError) else KeyboardInterrupt

    with pytest.raises(expected), writing_folder(tmp_path, "set") as stage:
        (stage / "a").write_text("half")
        raise failure
    assert snapshot(tmp_path) == before

    for step in range(6):

        def failing(source, target, calls=itertools.count(-step)):  # noqa: B008
            if next(calls) == 0:
                raise failure
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", failing)
        with pytest.raises(expected):
            write_set(tmp_path, {"a": "new", "c": "new"})
        assert snapshot(tmp_path) == before


def test_a_refused_write_leaves_nothing_behind(tmp_path, lump):
    with pytest.raises(InputError, match="without faces"):
        write(Shape(lump().points), tmp_path / "new" / "a.stl")
    with pytest.raises(InputError, match="extension"):
        write(lump(), tmp_path / "a.fbx")
    assert not snapshot(tmp_path)


def test_a_file_in_place_of_the_folder_is_noticed_early(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_folder(tmp_path / "out" / "deeper", "set", [])
