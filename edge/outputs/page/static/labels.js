// Labels over a picture. They are text of a fixed size, so they stay legible however small it is.

import { html, styled } from "./elements.js";

// In order of importance: the share of its width and height that a label lies left of and above its point.
const ANCHORS = { plot: [0, 0], plant: [0.5, -0.2], uncounted: [0.5, -0.2], leaf: [0.5, 0.5] };
const ROWS = [0, 1, -1, 2, -2, 3], MIN_PLOT_LABEL_PX = 40;

const clamp = (value, most) => Math.max(0, Math.min(value, most));
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// Gives how many found no room, which a closer view would show.
export function placeLabels(layer, labels, [pictureWidth]) {
  const { clientWidth, clientHeight } = layer, scale = clientWidth / pictureWidth, kinds = Object.keys(ANCHORS);
  const sorted = [...labels].sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const nodes = sorted.map(({ text, kind, colour, width }) => styled(
    html("span", { class: `label ${kind}` }, text),
    kind === "plot" ? { background: colour, maxWidth: `${Math.max(width * scale, MIN_PLOT_LABEL_PX)}px` } : {},
  ));
  layer.replaceChildren(...nodes);
  const boxOf = (index, row = 0) => {
    const { x, y, kind } = sorted[index], [across, down] = ANCHORS[kind], [width, height] = sizes[index];
    return { x: clamp(x * scale - across * width, clientWidth - width), y: clamp(y * scale + (row - down) * height, clientHeight - height), width, height };
  };
  const measure = () => nodes.map((node) => [node.offsetWidth, node.offsetHeight]);
  let sizes = measure();

  // Where plants stand too close for their heights, they show only their numbers.
  const plants = [...sorted.keys()].filter((index) => sorted[index].kind === "plant");
  if (plants.some((a) => plants.some((b) => a < b && overlap(boxOf(a), boxOf(b))))) {
    for (const index of plants) nodes[index].textContent = sorted[index].text.replace(/(#\d+) .*/, "$1");
    sizes = measure();
  }
  const taken = [];
  sorted.forEach(({ kind }, index) => {
    const boxes = (kind === "leaf" ? [0] : ROWS).map((row) => boxOf(index, row));
    const box = boxes.find((candidate) => !taken.some((other) => overlap(candidate, other)));
    if (!box) return nodes[index].remove();
    taken.push(box);
    nodes[index].style.translate = `${box.x}px ${box.y}px`;
  });
  return labels.length - taken.length;
}
