// The plants in three dimensions, turned by dragging.

import { ARROWS, svg } from "./elements.js";

const RADIANS_PER_PX = 0.01, KEY_STEP = 0.2, MAX_PITCH = 1.4, LABEL_PX = 14, LEAF_COLOUR = "#006b4f";

// Gives the function that shows a new set of plants. The viewer's angle is kept.
export function skeletonViewer(canvas) {
  let plants = [], yaw = 0, pitch = 0, last = null;

  function draw() {
    const curves = (plant) => plant.mm.filter((curve) => curve.length);
    const points = plants.flatMap(curves).flat();
    if (!points.length || !canvas.clientWidth) return;
    const middle = [0, 1, 2].map((axis) => {
      const values = points.map((point) => point[axis]);
      return (Math.min(...values) + Math.max(...values)) / 2;
    });
    const centred = (point) => point.map((value, axis) => value - middle[axis]);
    const project = (point) => {
      const [x, y, z] = centred(point), depth = z * Math.cos(yaw) + x * Math.sin(yaw);
      return [x * Math.cos(yaw) - z * Math.sin(yaw), y * Math.cos(pitch) - depth * Math.sin(pitch)];
    };
    const wide = Math.max(...points.map(centred).map(([x, , z]) => Math.hypot(x, z))) + 100;
    const level = Math.max(...points.map((point) => Math.abs(centred(point)[1])));
    const tall = level * Math.cos(pitch) + wide * Math.abs(Math.sin(pitch)) + 400;
    const fontSize = 2 * LABEL_PX * Math.max(wide / canvas.clientWidth, tall / canvas.clientHeight);
    canvas.setAttribute("viewBox", [-wide, -tall, 2 * wide, 2 * tall].join(" "));
    canvas.replaceChildren(...plants.flatMap((plant, place) => {
      const [x, y] = project(plant.mm[0][0]);
      const lines = curves(plant).map((curve, index) =>
        svg("polyline", { points: curve.map(project).join(" "), stroke: index ? LEAF_COLOUR : "#000" }));
      return [...lines, svg("text", { x, y: y + fontSize * (1 + (place % 2)), "font-size": fontSize }, `#${plant.number}`)];
    }));
  }

  function turn(right, down) {
    yaw += right;
    pitch = Math.max(-MAX_PITCH, Math.min(MAX_PITCH, pitch + down));
    draw();
  }

  canvas.onpointerdown = (event) => { canvas.setPointerCapture(event.pointerId); last = event; };
  canvas.onpointerup = canvas.onpointercancel = () => { last = null; };
  canvas.onpointermove = (event) => {
    if (!last) return;
    turn((event.clientX - last.clientX) * RADIANS_PER_PX, (event.clientY - last.clientY) * RADIANS_PER_PX);
    last = event;
  };
  canvas.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    turn(step[0] * KEY_STEP, step[1] * KEY_STEP);
  };
  addEventListener("resize", draw);
  return (newest) => { plants = newest; draw(); };
}
