"""Laying out a database's tables in layers, with parents above their children, after Sugiyama."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from rowmint.database import Link, Structure

WIDTH, BOX_WIDTH, HEADER, LINE, GAP, LAYER_GAP = 1100, 220, 42, 18, 20, 44
PER_LAYER = 4  # boxes
SWEEPS = 6


@dataclass
class Line:
    """A link's, in its table's box."""

    name: str
    figures: str
    verdict: str
    y: int = 0


@dataclass(eq=False)
class Node:
    """By itself, where a link passes through a layer."""

    layer: int = 0
    x: float = 0
    y: int = 0
    width: int = 0
    height: int = 0
    is_placed: bool = False
    neighbours: list["Node"] = field(default_factory=list)

    @property
    def centre(self) -> float:
        return self.x + self.width / 2


@dataclass(eq=False, kw_only=True)
class Box(Node):
    name: str
    role: str
    note: str
    verdict: str
    links: dict[Link, Line]

    def __post_init__(self) -> None:
        self.width, self.height = BOX_WIDTH, HEADER + LINE * len(self.links) + 6 * bool(self.links)
        self.lines = list(self.links.values())
        for at, line in enumerate(self.lines):
            line.y = HEADER + 12 + LINE * at


@dataclass
class Edge:
    path: str  # SVG's
    verdict: str
    is_late: bool


class Diagram:
    def __init__(self, structure: Structure, boxes: dict[str, Box]) -> None:
        _assign_layers(structure, boxes)
        self.boxes = list(boxes.values())
        links = [link for link in structure.links if link.table != link.parent]
        routes = {link: _route(boxes[link.parent], boxes[link.table]) for link in links}
        nodes = list(dict.fromkeys([*self.boxes, *(node for route in routes.values() for node in route)]))
        layers = [[node for node in nodes if node.layer == at] for at in sorted({node.layer for node in nodes})]
        self.width = max(WIDTH, *(sum(node.width + GAP for node in layer) for layer in layers))
        for layer in [*layers, *layers[::-1]] * SWEEPS:
            self._place(layer)
        self.height = 2 - LAYER_GAP
        for layer in layers:
            top, tallest = self.height + LAYER_GAP, max(node.height for node in layer)
            for node in layer:
                node.y, node.height = top, node.height or tallest
            self.height = top + tallest
        self.height += 2
        floors = {layer[0].layer: layer[0].y + max(node.height for node in layer) for layer in layers}
        self.edges = [
            Edge(_path(route, floors), boxes[link.table].links[link].verdict, link in structure.late_links)
            for link, route in routes.items()
        ]

    def _place(self, layer: list[Node]) -> None:
        """Each node as near the mean of its neighbours as the others let it be."""
        pulls = {node: [each.centre for each in node.neighbours if each.is_placed] for node in layer}
        wanted = {node: fmean(centres or [self.width / 2]) for node, centres in pulls.items()}
        layer.sort(key=wanted.__getitem__)
        left = 0.0
        for node in layer:
            node.x, node.is_placed = max(left, wanted[node] - node.width / 2), True
            left = node.x + node.width + GAP
        shift, right = fmean(node.centre - wanted[node] for node in layer), self.width - GAP / 2
        before = sum(node.width + GAP for node in layer) - GAP / 2
        for node in reversed(layer):
            before -= node.width + GAP
            node.x = max(before + GAP, min(node.x - shift, right - node.width))
            right = node.x - GAP


def _assign_layers(structure: Structure, boxes: dict[str, Box]) -> None:
    """Each table goes just above its highest child, or higher if that layer is full."""
    early = [link for link in structure.links if link not in structure.late_links]
    depths: dict[str, int] = {}
    for name in structure.tables:
        depths[name] = max((depths[link.parent] + 1 for link in early if link.table == name), default=0)
    taken: list[int] = []
    for name in sorted(structure.tables, key=lambda name: -depths[name]):
        layer = min((boxes[link.table].layer - 1 for link in early if link.parent == name), default=depths[name])
        while taken.count(layer) == PER_LAYER:
            layer -= 1
        taken.append(layer)
        boxes[name].layer = layer


def _route(one: Node, other: Node) -> list[Node]:
    """From the upper box to the lower, with a node in each layer between."""
    upper, lower = sorted([one, other], key=lambda node: node.layer)
    route = [upper, *(Node(layer) for layer in range(upper.layer + 1, lower.layer)), lower]
    for above, below in pairwise(route):
        above.neighbours.append(below)
        below.neighbours.append(above)
    return route


def _path(route: list[Node], floors: dict[int, int]) -> str:
    def port(node: Node, towards: Node) -> int:
        """Links leave a box on the side that they head for, so that they do not all meet."""
        return round(node.centre + max(-0.4 * node.width, min(0.4 * node.width, (towards.centre - node.centre) / 4)))

    path = f"M{port(*route[:2])} {route[0].y + route[0].height}"
    for above, below in pairwise(route):
        start, end, middle = port(above, below), port(below, above), (floors[above.layer] + below.y) // 2
        path += f"V{floors[above.layer]}C{start} {middle} {end} {middle} {end} {below.y}"
    return path
