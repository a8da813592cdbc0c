// Draws curves on the axes that the stand chose. Tapping a name in the legend brings its curve forward.

import { ARROWS, html, svg } from "./elements.js";

const HEIGHT = 300, LEFT = 46, RIGHT = 22, TOP = 26, BOTTOM = 42, LINE_HEIGHT = 16;
const MANY_CURVES = 6, FEW_POINTS = 60;

const stroke = ({ style: [colour, dash] }) => ({ stroke: colour, "stroke-dasharray": dash });

export class Chart {
  #chart = null;
  #focus = null; // a curve's name
  #picked = null;

  // `onPick` is given the curve and the point that were tapped.
  constructor(holder, onPick) {
    Object.assign(this, { holder, onPick });
    addEventListener("resize", () => this.#draw());
  }

  show(chart) {
    if (chart?.y.title !== this.#chart?.y.title) this.#picked = null;
    if (!chart?.curves.some(({ name }) => name === this.#focus)) this.#focus = null;
    this.#chart = chart;
    this.#draw();
  }

  #place([x, y]) {
    const share = (value, { low, high }) => (value - low) / (high - low);
    return [
      LEFT + share(x, this.#chart.x) * (this.holder.clientWidth - LEFT - RIGHT),
      HEIGHT - BOTTOM - share(y, this.#chart.y) * (HEIGHT - TOP - BOTTOM),
    ].map((value) => Math.round(10 * value) / 10);
  }

  #axes() {
    const { x, y } = this.#chart, width = this.holder.clientWidth;
    const text = (label, across, down, anchor) => label.split("\n").filter(Boolean).map((line, row) =>
      svg("text", { x: across, y: down + row * LINE_HEIGHT, "text-anchor": anchor }, line));
    return svg("g", { class: "axes" },
      ...text(y.title, 0, 14, "start"), ...text(x.title, width / 2, HEIGHT - 6, "middle"),
      ...y.ticks.flatMap(([value, label]) => {
        const [, down] = this.#place([x.low, value]);
        return [svg("line", { x1: LEFT, x2: width - RIGHT, y1: down, y2: down }), ...text(label, LEFT - 5, down + 4, "end")];
      }),
      ...x.ticks.flatMap(([value, label]) => {
        const [across, down] = this.#place([value, y.low]);
        return [svg("line", { x1: across, x2: across, y1: TOP, y2: down + 4 }), ...text(label, across, down + 18, "middle")];
      }));
  }

  #curve(curve) {
    const runs = curve.runs.map((run) => run.map((point) => this.#place(point)));
    const isAmongMany = this.#chart.curves.length > MANY_CURVES && curve.name !== this.#focus, width = isAmongMany ? 1.8 : 2.5;
    const dots = this.onPick && !isAmongMany && runs.flat().length <= FEW_POINTS ? runs.flat() : runs.filter((run) => run.length === 1).flat();
    return svg("g", { class: this.#focus && curve.name !== this.#focus ? "curve faded" : "curve" },
      svg("path", { d: runs.map((run) => `M${run.join(" ")}`).join(""), "stroke-width": width, ...stroke(curve) }),
      svg("path", { d: dots.map((dot) => `M${dot}h0`).join(""), "stroke-width": 2.4 * width, stroke: curve.style[0] }));
  }

  #key(curve) {
    const sample = svg("svg", {}, svg("line", { x1: 2, x2: 24, y1: 4, y2: 4, ...stroke(curve) }));
    const key = html("button", { "aria-pressed": curve.name === this.#focus }, sample, curve.name);
    key.onclick = () => {
      this.#focus = curve.name === this.#focus ? null : curve.name;
      this.#draw();
    };
    return key;
  }

  #pick(choice) {
    this.#picked = choice;
    this.#draw();
    this.holder.firstChild.focus({ preventScroll: true });
    this.onPick(...choice);
  }

  #listen(canvas) {
    const curves = this.#chart.curves.filter(({ name }) => !this.#focus || name === this.#focus);
    canvas.setAttribute("tabindex", 0);
    canvas.onclick = ({ clientX, clientY }) => {
      const { left, top } = canvas.getBoundingClientRect();
      const choices = curves.flatMap((curve) => curve.runs.flat().map((point) => [curve, point]));
      const gaps = choices.map(([, point]) => this.#place(point)).map(([x, y]) => Math.hypot(left + x - clientX, top + y - clientY));
      this.#pick(choices[gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b)))]);
    };
    canvas.onkeydown = ({ key }) => {
      const curve = curves.find(({ name }) => name === this.#picked?.[0].name) ?? curves[0], points = curve.runs.flat();
      const step = ARROWS[key]?.[0], index = points.findIndex(([x]) => x === this.#picked?.[1][0]);
      if (step) this.#pick([curve, points[index + step] ?? points.at(index)]);
    };
  }

  #draw() {
    if (!this.#chart) return this.holder.replaceChildren();
    const { curves, y } = this.#chart;
    const canvas = svg("svg", { class: "chart", height: HEIGHT, role: "img", "aria-label": y.title },
      this.#axes(), ...curves.map((curve) => this.#curve(curve)));
    if (this.#picked) {
      const [cx, cy] = this.#place(this.#picked[1]);
      canvas.append(svg("circle", { cx, cy, r: 8 }));
    }
    if (this.onPick) this.#listen(canvas);
    this.holder.replaceChildren(canvas, html("div", { class: "legend" }, ...curves.map((curve) => this.#key(curve))));
  }
}
