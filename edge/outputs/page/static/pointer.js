// Tells the position and the distance under a finger or the mouse.

import { html, part } from "./elements.js";
import { placed } from "./picture.js";
import { ask } from "./requests.js";

const GRID_LASTS_MS = 15_000;
let grid = null, askedAt = -Infinity;

function freshGrid() {
  if (performance.now() - askedAt > GRID_LASTS_MS) {
    askedAt = performance.now();
    grid = ask("distances").catch(() => ({ missing: "the stand does not answer" }));
  }
  return grid;
}

// A finger is wider than a cell, so a cell with no distance takes its nearest neighbour's.
function distanceAt({ missing, cell_px, rows_cm }, [x, y]) {
  if (missing) return `no distance: ${missing}`;
  const column = Math.floor(x / cell_px), row = Math.floor(y / cell_px), steps = [-1, 0, 1];
  const around = steps.flatMap((down) => steps.map((across) => rows_cm[row + down]?.[column + across])).filter(Boolean);
  if (!around.length) return "no distance: too plain or too far for the eyes to match";
  return `${10 * (rows_cm[row]?.[column] || Math.min(...around))} mm away`;
}

export function followPointer(picture) {
  const layer = picture.addLayer();
  let newest = null;
  picture.sheet.onpointerdown = picture.sheet.onpointermove = async (event) => {
    const position = (newest = picture.positionOf(event));
    if (event.pointerType !== "mouse") layer.replaceChildren(placed(html("div", { class: "touched" }), position, picture.shown.size));
    // Matching the eyes costs the stand time, so a mouse that only passes by does not ask for it.
    const known = event.buttons || grid ? await freshGrid() : null;
    if (position === newest) part("pointer").textContent = `x ${position[0]}, y ${position[1]}: ${known ? distanceAt(known, position) : "click for the distance"}`;
  };
}
