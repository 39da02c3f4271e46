import random
from itertools import combinations, pairwise

import pytest

from ponder.render.networks.layout import layered, pinned


def random_graph(seed, count=40):
    chance = random.Random(seed)
    sizes = [(chance.randint(60, 220), chance.randint(30, 240)) for _ in range(count)]
    density = chance.choice([0.02, 0.06, 0.2])
    return sizes, [pair for pair in combinations(range(count), 2) if chance.random() < density]


def overlapping(boxes):
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if a.x < b.x + b.width and b.x < a.x + a.width and a.y < b.y + b.height and b.y < a.y + a.height
    ]


def strictly_inside(point, box):
    return box.x + 1 < point[0] < box.x + box.width - 1 and box.y + 1 < point[1] < box.y + box.height - 1


def touches(point, box):
    near = box.x - 1 <= point[0] <= box.x + box.width + 1 and box.y - 1 <= point[1] <= box.y + box.height + 1
    return near and not strictly_inside(point, box)


@pytest.mark.parametrize("seed", range(12))
def test_links_run_down_between_their_boxes_and_through_none(seed):
    sizes, links = random_graph(seed)
    layout = layered(sizes, links)
    assert not overlapping(layout.boxes)
    assert all(0 < box.x < layout.width - box.width for box in layout.boxes)
    for (parent, child), path in zip(links, layout.paths, strict=True):
        assert touches(path[0], layout.boxes[parent]) and touches(path[-1], layout.boxes[child])
        assert all(one[1] <= other[1] for one, other in pairwise(path))
        middles = [((a[0] + b[0]) / 2, (a[1] + b[1]) / 2) for a, b in pairwise(path)]
        assert not any(strictly_inside(point, box) for point in middles for box in layout.boxes)


def test_a_link_to_an_earlier_box_keeps_its_direction():
    layout = layered([(100, 40)] * 2, [(1, 0)])
    assert touches(layout.paths[0][0], layout.boxes[1]) and touches(layout.paths[0][-1], layout.boxes[0])


def test_a_shuffled_tree_has_no_crossing():
    parents = [0, 0, 1, 2, 1, 2]
    layout = layered([(100, 40)] * 7, [(parent, child) for child, parent in enumerate(parents, 1)])
    leaves = sorted(range(3, 7), key=lambda leaf: layout.boxes[leaf].x)
    above = [layout.boxes[parents[leaf - 1]].x for leaf in leaves]
    assert above == sorted(above)


@pytest.mark.parametrize(
    "links",
    [[], [(0, leaf) for leaf in range(1, 300)], list(pairwise(range(300))), [(n, 299) for n in range(299)]],
    ids=["apart", "fan", "chain", "funnel"],
)
def test_extreme_shapes_still_suit_a_screen(links):
    layout = layered([(130, 70)] * 300, links)
    assert 0.4 < layout.width / layout.height < 4
    assert not overlapping(layout.boxes)


@pytest.mark.parametrize("seed", range(6))
def test_a_files_positions_keep_their_order_and_stop_overlapping(seed):
    sizes, links = random_graph(seed)
    chance = random.Random(seed)
    positions = [(chance.uniform(-50, 400), chance.uniform(0, 300)) for _ in sizes]
    boxes = pinned(sizes, links, positions).boxes
    assert not overlapping(boxes)
    from_left = sorted(range(len(sizes)), key=positions.__getitem__)
    assert all(boxes[a].centre[0] <= boxes[b].centre[0] + 1 for a, b in pairwise(from_left))


@pytest.mark.parametrize("last", [(0, 0), (float("nan"), 0), (1e300, 0)])
def test_positions_that_say_nothing_are_not_used(last):
    assert pinned([(100, 40)] * 3, [], [(0, 0), (0, 10), last]) is None
