// A picture that can be zoomed, with its labels and the plots over it.
// Every position is in pixels of the camera's full picture, however small the copy that is shown.

import { html, styled, svg } from "./elements.js";
import { placeLabels } from "./labels.js";

const MAX_ZOOM = 8, HEIGHT_SHARE = 0.75, PX_STEP = 160;

export const placed = (node, [x, y], [width, height]) =>
  styled(node, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });

export class Picture {
  shown = null; // as the stand sent it
  onZoom = () => {};
  #zoom = 1;
  #plots = [];
  #plant = null;

  // `maxDensity` is in pixels for each of the page's own: more is sharper, and slower to arrive.
  constructor(holder, description, maxDensity = 2) {
    Object.assign(this, { holder, maxDensity });
    this.image = html("img", { alt: description, draggable: "false" });
    this.outlines = svg("svg", { preserveAspectRatio: "none" });
    this.labels = html("div", { class: "layer" });
    this.sheet = html("div", { class: "sheet" }, this.image, this.outlines, this.labels);
    this.viewport = html("div", { class: "viewport" }, this.sheet);
    this.zoomOut = html("button", { "aria-label": "Zoom out" }, "−");
    this.zoomIn = html("button", { "aria-label": "Zoom in" }, "+");
    this.hint = html("span", { class: "hint" });
    this.zoomOut.onclick = () => this.#zoomBy(0.5);
    this.zoomIn.onclick = () => this.#zoomBy(2);
    holder.append(this.viewport, html("div", { class: "row zoom" }, this.zoomOut, this.zoomIn, this.hint));
    holder.hidden = true;
    addEventListener("resize", () => this.#layOut());
  }

  // How many pixels the screen can use, along the longer side.
  get wantedPx() {
    const [width, height] = this.shown?.size ?? [1, 1];
    const shownPx = (this.#fittedWidth() * this.#zoom * Math.max(width, height)) / width;
    return PX_STEP * Math.ceil((shownPx * Math.min(devicePixelRatio, this.maxDensity)) / PX_STEP);
  }

  async show(picture) {
    if (picture) {
      this.image.src = `data:image/jpeg;base64,${picture.jpeg}`;
      await this.image.decode().catch(() => {}); // a newer picture has taken its place
    }
    this.shown = picture;
    this.holder.hidden = !picture;
    this.#layOut();
  }

  // Each has a name and a colour, and may have a polygon and be chosen.
  showPlots(plots) {
    this.#plots = plots;
    this.#layOut();
  }

  addLayer() {
    return this.sheet.appendChild(html("div", { class: "layer" }));
  }

  positionOf({ clientX, clientY }) {
    const { left, top, width } = this.sheet.getBoundingClientRect(), size = this.shown.size;
    return [clientX - left, clientY - top].map((offset, axis) =>
      Math.round(Math.max(0, Math.min((offset * size[0]) / width, size[axis]))));
  }

  // As close as still shows all of it.
  zoomToPlant({ number, px: points }) {
    this.#plant = number;
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const span = (values) => 1.25 * (Math.max(...values) - Math.min(...values));
    const scale = Math.min(this.#roomPx() / span(xs), (HEIGHT_SHARE * innerHeight) / span(ys));
    const middle = [xs, ys].map((values) => (Math.max(...values) + Math.min(...values)) / 2);
    this.#setZoom((scale * this.shown.size[0]) / this.#fittedWidth(), middle);
  }

  #roomPx = () => this.holder.parentElement.clientWidth;

  #fittedWidth() {
    const [width, height] = this.shown?.size ?? [1, 0];
    return Math.floor(Math.min(this.#roomPx(), (HEIGHT_SHARE * innerHeight * width) / height));
  }

  #zoomBy(factor) {
    const { left, top, width, height } = this.viewport.getBoundingClientRect();
    this.#setZoom(this.#zoom * factor, this.positionOf({ clientX: left + width / 2, clientY: top + height / 2 }));
    this.onZoom();
  }

  #setZoom(zoom, [x, y]) {
    this.#zoom = Math.max(1, Math.min(zoom, MAX_ZOOM));
    this.#layOut();
    const scale = this.sheet.clientWidth / this.shown.size[0], { clientWidth, clientHeight } = this.viewport;
    this.viewport.scrollTo(x * scale - clientWidth / 2, y * scale - clientHeight / 2);
  }

  #layOut() {
    if (!this.shown) return;
    const { size, labels } = this.shown, [width, height] = size;
    styled(this.sheet, { width: `${this.#fittedWidth() * this.#zoom}px`, aspectRatio: `${width} / ${height}` });
    this.zoomOut.disabled = this.#zoom <= 1;
    this.zoomIn.disabled = this.#zoom >= MAX_ZOOM;

    const whole = [[0, 0], [width, 0], [width, height], [0, height]], names = [];
    this.outlines.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.outlines.replaceChildren(...this.#plots.flatMap(({ name, colour, chosen, polygon = whole }) => {
      const seen = polygon.map((corner) => corner.map((value, axis) => Math.max(0, Math.min(value, size[axis]))));
      const xs = seen.map(([x]) => x), [[x, y] = []] = seen.sort((a, b) => a[0] + a[1] - b[0] - b[1]);
      if (polygon.length) names.push({ text: name, kind: "plot", colour, x, y, width: Math.max(...xs) - Math.min(...xs) });
      const points = polygon.join(" ");
      return [svg("polygon", { points, class: "casing" }), svg("polygon", { points, stroke: colour, class: chosen ? "plot chosen" : "plot" })];
    }));
    const hasMore = placeLabels(this.labels, [...names, ...labels], size, this.#plant);
    this.hint.textContent = hasMore ? "Zoom in for more labels." : "";
  }
}
