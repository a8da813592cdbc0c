"""A corn skeleton as a PLY file of vertices and edges, in millimetres."""

from edge.store.layout import Body


def as_ply(skeleton: Body) -> str:
    """Each vertex names its organ: 0 for the stem, or the leaf's rank."""
    organs = {
        organ.get("rank", 0): organ["mm"] for organ in (skeleton["stem"], *skeleton["leaves"])
    }
    vertices: list[str] = []
    edges: list[str] = []
    for organ, curve in organs.items():
        if curve:
            edges += [f"{len(vertices) + i} {len(vertices) + i + 1}" for i in range(len(curve) - 1)]
            vertices += [f"{x} {y} {z} {organ}" for x, y, z in curve]
    header = [
        "ply",
        "format ascii 1.0",
        "comment millimetres in the left camera's frame: x right, y down, z forward",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        "property int organ",
        f"element edge {len(edges)}",
        "property int vertex1",
        "property int vertex2",
        "end_header",
    ]
    return "\n".join([*header, *vertices, *edges, ""])
