// Labels over a picture. They are text of a fixed size, so they stay legible however small it is.

import { html, styled } from "./elements.js";

// In order of importance: the share of its width and height that a label lies left of and above its point.
const ANCHORS = { plot: [0, 0], plant: [0.5, -0.2], uncounted: [0.5, -0.2], leaf: [0.5, 0.5] };
const ROWS = [0, 1, -1, 2, -2, 3], LEAF_ROWS = [0, 0.5, -0.5, 1, -1], MIN_PLOT_LABEL_PX = 40;
const MIN_RANKED_PX = 900; // the picture's width, below which ranks would hide the plants

const clamp = (value, most) => Math.max(0, Math.min(value, most));
const roomOf = ({ kind, width }, scale) => (kind === "plot" ? Math.max(width * scale, MIN_PLOT_LABEL_PX) : Infinity);
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// With a `chosen` plant, only its leaves are ranked. Gives whether a closer view would show more.
export function placeLabels(layer, labels, [pictureWidth], chosen) {
  const { clientWidth, clientHeight } = layer, scale = clientWidth / pictureWidth, kinds = Object.keys(ANCHORS);
  const wanted = labels.filter(({ kind, plant }) => kind !== "leaf" || !chosen || plant === chosen);
  const sorted = wanted.filter(({ kind }) => kind !== "leaf" || chosen || clientWidth >= MIN_RANKED_PX)
    .sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const nodes = sorted.map(({ text, kind, colour, plant }) =>
    styled(html("span", { class: `label ${kind}${chosen && plant === chosen ? " chosen" : ""}` }, text), kind === "plot" ? { background: colour } : {}));
  layer.replaceChildren(...nodes);
  const measure = () => nodes.map((node) => [node.offsetWidth, node.offsetHeight]);
  let sizes = measure();
  const boxOf = (index, row = 0) => {
    const { x, y, kind } = sorted[index], [across, down] = ANCHORS[kind], [width, height] = sizes[index];
    const left = x * scale - across * width, top = y * scale + (row - down) * height;
    return { x: clamp(left, clientWidth - width), y: clamp(top, clientHeight - height), width, height };
  };

  // A name that is wider than its plot keeps its end, where plot-11 and plot-12 differ.
  const cut = [...sorted.keys()].filter((index) => sizes[index][0] > roomOf(sorted[index], scale));
  for (const index of cut) {
    const letters = [...sorted[index].text], share = roomOf(sorted[index], scale) / sizes[index][0];
    nodes[index].textContent = `…${letters.slice(-Math.max(Math.floor(share * letters.length) - 2, 2)).join("")}`;
  }
  if (cut.length) sizes = measure();

  // Where plants stand too close for their heights, they show only their numbers.
  const plants = [...sorted.keys()].filter((index) => sorted[index].kind === "plant");
  if (plants.some((a) => plants.some((b) => a < b && overlap(boxOf(a), boxOf(b))))) {
    for (const index of plants) nodes[index].textContent = sorted[index].text.replace(/(#\d+) .*/, "$1");
    sizes = measure();
  }
  const taken = [];
  sorted.forEach(({ kind }, index) => {
    const boxes = (kind === "leaf" ? LEAF_ROWS : ROWS).map((row) => boxOf(index, row));
    const box = boxes.find((candidate) => !taken.some((other) => overlap(candidate, other)));
    if (!box) return nodes[index].remove();
    taken.push(box);
    nodes[index].style.translate = `${box.x}px ${box.y}px`;
  });
  return taken.length < wanted.length || cut.length > 0;
}
