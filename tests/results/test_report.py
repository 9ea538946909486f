import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import trimesh
from PIL import Image

from remend import Shape
from remend.geometry.poses import displacement, inverse, moved, random_pose, rigid
from remend.results.arrangement import Candidate, Join, arrange
from remend.results.constraints import Constraints, Pin, read_constraints
from remend.results.picture import piece_color
from remend.results.report import surfaces

HOSTILE = '</script><!--<img src=x onerror="document.title=1">$data `${x}` & é'
IDS = ["a", HOSTILE, "c", "stray"]
EVIDENCE = {"contact_area": 4.0, "gap": 0.0123, "penetration": 0.002, "freedom": 0.25}
UTM = np.array([665171.375, 5648340.499, 233.514])


@pytest.fixture(scope="module")
def result():
    """Four blocks of a row, from files at survey coordinates. The third is a cloud, and the last stays loose."""
    rng = np.random.default_rng(0)
    shapes, poses = [], [random_pose(rng) @ rigid(None, -UTM) for _ in IDS]
    for index, (name, pose) in enumerate(zip(IDS, poses, strict=True)):
        block = trimesh.creation.box((1, 2, 2), rigid(None, np.array([index, 0, 0])))
        shape = Shape(block.sample(2500, seed=0)) if name == "c" else Shape(block.vertices, faces=block.faces)
        shapes.append(replace(shape.moved(inverse(pose)), name=name, notices=(f"Mind {name}.",)))
    return arrange(
        shapes,
        [list(enumerate(poses))[:3]],
        [Join(("a", HOSTILE), 0.999, evidence=EVIDENCE), Join((HOSTILE, "c"), 0.6, evidence=EVIDENCE)],
        unit="mm",
        candidates=[Candidate(("stray", "c"), inverse(poses[3]) @ poses[2], 0.3)],
    )


def report_of(arrangement, folder):
    arrangement.save(folder, formats=[], picture=False)
    return folder / "report.html"


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    return report_of(result, tmp_path_factory.mktemp("report"))


def shown(browser):
    """How many pixels of the 3D view have the hue of each piece."""
    box = browser.run("JSON.parse(JSON.stringify(document.getElementById('view').getBoundingClientRect()))")
    picture = Image.open(BytesIO(b64decode(browser.call("Page.captureScreenshot")["data"]))).convert("RGB")
    pixels = np.asarray(picture.crop((box["left"], box["top"] + 80, box["right"], box["bottom"])), float)
    hues = pixels / np.linalg.norm(pixels, axis=2, keepdims=True).clip(1)
    return [int((hues @ piece_color(k) > 0.9995 * np.linalg.norm(piece_color(k))).sum()) for k in range(len(IDS))]


def saved(browser, folder):
    browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    browser.press("Save", "header")
    browser.wait_for("Page.downloadProgress", state="completed")
    return read_constraints(folder / "constraints.json", IDS)


def place_of(browser, piece, point):
    modules = "Promise.all([import('stage'), import('data')])"
    return browser.run(f"{modules}.then(([stage, data]) => stage.project(data.pieces[{piece}], {point.tolist()}))")


def test_the_page_is_one_file_in_which_no_name_is_markup(report):
    text = report.read_text(encoding="utf-8")
    assert not re.search(r"https?:|<img|<!--", text)
    assert text.count("</script>") == 3


def test_every_piece_is_drawn_and_named_and_the_slider_parts_them(browser, report, result):
    browser.open(report)
    assert browser.text("h1") == "3 of 4 pieces joined into 1 group, 1 loose"
    assert min(shown(browser)) > 1000
    browser.press("Group 0")
    assert browser.text("#panel").count(HOSTILE) == 2
    assert browser.run("document.images.length") == 0

    def apart():
        ends = [place_of(browser, 0, point) for point in result.fragments[0].shape.points[[0, 7]]]
        others = place_of(browser, 2, result.fragments[2].shape.points.mean(axis=0))
        return np.linalg.norm(np.mean(ends, axis=0) - others) / np.linalg.norm(np.subtract(*ends))

    closed = apart()
    browser.set("#spread", 1)
    assert apart() > 2 * closed
    assert shown(browser)[3] == 0
    browser.set("#cut", 1)
    assert shown(browser) == [0] * 4


def test_a_join_shows_its_evidence_and_gap_map_and_an_alternative_its_pose(browser, report):
    browser.open(report)
    browser.press("Joins")
    browser.press("a – ", "#panel")
    assert browser.text("dl") == "Confidence0.99Contact area4 mm²Gap0.0123 mmPenetration0.002 mmFree to slide0.25 mm"
    under_the_map = shown(browser)
    browser.run("document.getElementById('maps').click()")
    assert all(bare > 10 * covered + 1000 for bare, covered in zip(shown(browser)[:2], under_the_map, strict=False))
    browser.press("stray – ", "#panel")
    assert [count > 1000 for count in shown(browser)] == [False, False, True, True]


def test_the_gluing_order_plays_piece_by_piece(browser, report):
    browser.open(report)
    browser.press("Gluing")
    assert sum(count > 100 for count in shown(browser)) == 1
    browser.press("Play")
    done = "document.getElementById('caption').textContent.startsWith('Step 3 of 3')"
    browser.run(f"new Promise((resolve) => setInterval(() => {done} && resolve(), 100))")
    assert re.match(r"Step 3 of 3\. Glue .* to ", browser.text("#caption"))


def test_decisions_are_saved_with_their_poses(browser, report, result, tmp_path):
    browser.open(report)
    browser.press("Joins")
    for link, verdict in ("a – ", "Accept"), (" – c", "Accept"), (None, "Reject"), ("stray – ", "Accept"):
        if link:
            browser.press(link, "#panel")
        browser.press(verdict, ".card")
    constraints, (a, b, _, stray) = saved(browser, tmp_path), result.fragments
    kept, chosen = constraints.pins
    assert [(pin.first, pin.second, pin.rough) for pin in constraints.pins] == [(0, 1, False), (3, 2, False)]
    assert displacement(kept.first_from_second, inverse(a.transform) @ b.transform, b.shape.points) < 1e-6
    assert displacement(chosen.first_from_second, result.candidates[0].first_from_second, stray.shape.points) < 1e-6
    assert constraints.forbidden == {(1, 2)}


def test_a_second_round_keeps_the_decisions_of_the_first(browser, result, tmp_path, rng):
    pin = Pin(3, 0, random_pose(rng), rough=True)
    second = replace(result, constraints=Constraints((pin,), frozenset({(2, 3)})), contradictions=("They <b>clash.",))
    browser.open(report_of(second, tmp_path))
    assert browser.text(".contradiction") == "They <b>clash."
    browser.press("Joins")
    browser.press("Reject", ".row")
    constraints = saved(browser, tmp_path)
    assert [(one.first, one.second, one.rough) for one in constraints.pins] == [(3, 0, True)]
    assert np.allclose(constraints.pins[0].first_from_second, pin.first_from_second)
    assert constraints.forbidden == {(1, 2), (2, 3)}


def test_three_points_on_two_pieces_give_a_rough_pin(browser, tmp_path, rng):
    sheet = trimesh.creation.box((3, 2, 0.02))
    poses = [rigid(None, UTM) @ random_pose(rng) for _ in range(2)]
    shapes = [Shape(sheet.vertices, faces=sheet.faces, name="a"), Shape(sheet.sample(20_000, seed=0), name="c")]
    browser.open(
        report_of(arrange([shape.moved(pose) for shape, pose in zip(shapes, poses, strict=True)], []), tmp_path)
    )
    browser.press("New join")
    browser.drag((100, 100), (130, 120))

    def click(spots):
        for piece, pose in enumerate(poses):
            for spot in spots:
                browser.drag(place_of(browser, piece, moved(pose, np.array([*spot, 0]))))

    click([(-1, 0), (0, 0), (1, 0)])
    assert "on one line" in browser.text("#panel")
    browser.press("Start again")
    click([(-1, -0.5), (1.2, -0.6), (0.3, 0.7)])
    browser.press("Pin this join")
    (pin,) = saved(browser, tmp_path).pins
    assert (pin.first, pin.second, pin.rough) == (0, 2, True)
    assert displacement(pin.first_from_second, poses[0] @ inverse(poses[1]), moved(poses[1], sheet.vertices)) < 0.08


def test_the_printed_record_lists_joins_order_and_files(browser, report):
    browser.open(report)
    assert b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    record = browser.text("#record")
    for expected in f"a – {HOSTILE}0.994 mm²0.0123 mm", "Gluing orderStart with", "stray – c0.30", "in memory":
        assert expected in record
    assert browser.run("document.querySelectorAll('#record .gap-map').length") == 3


def test_scans_show_their_overlaps_and_have_nothing_to_glue(browser, result, tmp_path):
    scans = [replace(result.fragments[2].shape, name=name) for name in "ab"]
    joins = [Join(("a", "b"), 0.97, evidence={"overlap": 0.424})]
    browser.open(report_of(arrange(scans, [[(0, np.eye(4)), (1, np.eye(4))]], joins, kind="scans"), tmp_path))
    assert browser.text("#tabs") == "GroupsJoins"
    browser.press("Joins")
    browser.press("a – b")
    assert browser.text("dl") == "Confidence0.97Overlap42%"


def test_a_large_mesh_is_coarsened_to_its_budget_and_keeps_its_form(monkeypatch):
    monkeypatch.setattr(surfaces, "_TRIANGLES", 4000)
    sphere = trimesh.creation.icosphere(6)
    (packed,) = surfaces.packed_surfaces([Shape(sphere.vertices + UTM, faces=sphere.faces)], [None])
    steps, faces = (np.frombuffer(b64decode(packed[key]), "<u2").reshape(-1, 3) for key in ("positions", "faces"))
    coarse = trimesh.Trimesh(steps * packed["step"] + packed["corner"] - UTM, faces, process=False)
    assert len(faces) == pytest.approx(4000, rel=0.25)
    assert coarse.volume == pytest.approx(sphere.volume, rel=0.02)


@pytest.mark.parametrize(
    "points",
    [
        np.eye(3)[:2],
        np.outer(np.arange(50.0), [1, 0, 0]),
        np.repeat(np.eye(3), 400, 0),
        np.r_[np.zeros((99, 3)), [[1e9] * 3]],
    ],
    ids=["two", "line", "repeated", "stray"],
)
def test_shapes_without_a_surface_still_get_a_report(points, tmp_path):
    shapes = [Shape(points, name="a"), Shape(points, faces=np.array([[0, 0, 1]]), name="b")]
    result = arrange(shapes, [[(0, np.eye(4)), (1, np.eye(4))]], [Join(("a", "b"), 0.5)])
    assert '"steps":[{"piece"' in report_of(result, tmp_path).read_text(encoding="utf-8")
