// Draws plots on the live picture. The draft stays in the browser, and leaves it only as YAML.

import { ARROWS, html, items, part, update } from "./elements.js";
import { placed } from "./picture.js";
import { MAX_PLOTS, asYaml, coloured, heldBy, problemsOf } from "./plots.js";

const KEY_STEP_PX = 5, EDGE_SHARE = 0.02;
const COUNTS_BY = { corn: "A plant counts by its root, so enclose the foot of the row.", wheat: "An ear counts by its middle." };

export class PlotEditor {
  #draft = null;
  #chosen = null;
  #isAdding = false; // otherwise a tap only reads a distance

  constructor(picture) {
    this.picture = picture;
    this.corners = picture.addLayer();
    const editing = (change) => (event) => { change(event); this.#show(); };
    part("draw").onclick = editing(() => this.#open());
    part("close-editor").onclick = editing(() => { part("editor").hidden = true; });
    part("new-plot").onclick = editing(() => this.#add());
    part("add-corners").onclick = editing(() => { this.#isAdding = !this.#isAdding; });
    for (const id of ["plot-nearest", "plot-furthest"]) part(id).onfocus = editing(() => { this.#isAdding = false; });
    part("undo-corner").onclick = editing(() => this.#chosen.polygon.pop());
    part("delete-plot").onclick = editing(() => {
      this.#draft = this.#draft.filter((plot) => plot !== this.#chosen);
      this.#choose(this.#draft.at(-1));
    });
    part("plot-choice").onchange = editing(({ target }) => this.#choose(this.#draft[target.selectedIndex]));
    for (const input of part("editor").querySelectorAll("input")) input.oninput = editing(() => this.#readFields());
    picture.sheet.onclick = (event) => {
      if (!this.#isOpen || !this.#isAdding || event.target.matches(".corner")) return;
      (this.#chosen.polygon ??= []).push(this.#cornerAt(event));
      this.#show();
    };
    part("copy").onclick = () => {
      // The newer clipboard interface is not offered to a page on plain HTTP.
      part("yaml").select();
      part("copied").textContent = document.execCommand("copy") ? "Copied." : "Copy the selected text.";
    };
  }

  // A draft outlasts a restart of the daemon while it is open.
  start(setup) {
    this.setup = setup;
    if (!this.#isOpen) this.#draft = null;
    this.#show();
  }

  pictureChanged() {
    part("draw").hidden = this.#isOpen || !this.picture.shown;
    if (!this.#isOpen) return;
    const { spots } = this.picture.shown, held = this.#chosen ? heldBy(this.#chosen, this.#draft, spots) : [];
    const distances = held.map(([, , distance]) => distance).filter(Boolean);
    const ends = new Set([Math.min(...distances), Math.max(...distances)]);
    const range = distances.length ? `, ${[...ends].join(" to ")} mm away` : "";
    update(part("plot-holds"), this.#chosen && spots.length ? `It holds ${held.length} of the ${spots.length} ${this.setup.things} in view${range}.` : "");
  }

  get #isOpen() {
    return !part("editor").hidden;
  }

  #open() {
    part("editor").hidden = false;
    this.#draft ??= structuredClone(this.setup.plots);
    if (this.#draft.length) this.#choose(this.#draft[0]);
    else this.#add();
    part("view").scrollIntoView();
  }

  #add() {
    let number = this.#draft.length + 1;
    while (this.#draft.some(({ name }) => name === `plot-${number}`)) number += 1;
    this.#draft.push({ name: `plot-${number}`, polygon: [] });
    this.#choose(this.#draft.at(-1));
  }

  #choose(plot) {
    this.#chosen = plot;
    this.#isAdding = plot?.polygon?.length < 3;
    part("plot-name").value = plot?.name ?? "";
    part("plot-genotype").value = plot?.genotype ?? "";
    [part("plot-nearest").value, part("plot-furthest").value] = plot?.distance_mm ?? ["", ""];
  }

  #readFields() {
    const [nearest, furthest] = ["plot-nearest", "plot-furthest"].map((id) => part(id).value);
    Object.assign(this.#chosen, {
      name: part("plot-name").value.trim(),
      genotype: part("plot-genotype").value.trim() || undefined,
      distance_mm: nearest || furthest ? [Number(nearest), Number(furthest)] : undefined,
    });
  }

  // A finger cannot reach the very edge, so a corner near it goes onto it.
  #cornerAt(event) {
    const { size } = this.picture.shown, near = (EDGE_SHARE * size[0] * this.picture.viewport.clientWidth) / this.picture.sheet.clientWidth;
    return this.picture.positionOf(event).map((value, axis) => (value < near ? 0 : value > size[axis] - near ? size[axis] : value));
  }

  #handle(corner, index) {
    const handle = html("button", { class: "corner", "aria-label": `Corner ${index + 1}` });
    const move = (position) => {
      corner.splice(0, 2, ...position);
      placed(handle, corner, this.picture.shown.size);
      this.#showDraft();
    };
    handle.onpointerdown = ({ pointerId }) => handle.setPointerCapture(pointerId);
    handle.onpointermove = (event) => handle.hasPointerCapture(event.pointerId) && move(this.#cornerAt(event));
    handle.onkeydown = (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      move(corner.map((value, axis) => value + KEY_STEP_PX * step[axis]));
    };
    return placed(handle, corner, this.picture.shown.size);
  }

  #show() {
    const corners = (this.#isOpen && this.#chosen?.polygon) || [];
    this.corners.replaceChildren(...corners.map((corner, index) => this.#handle(corner, index)));
    if (!this.#isOpen) {
      this.picture.showPlots(coloured(this.setup.plots, this.setup));
      return this.pictureChanged();
    }
    const help = this.#isAdding ? "Tap each corner in turn." : "Drag a corner to move it, or tap to read a distance.";
    part("editor-help").textContent = `${help} ${COUNTS_BY[this.setup.crop]}`;
    part("add-corners").textContent = this.#isAdding ? "Finish corners" : "Add corners";
    part("plot-choice").replaceChildren(...this.#draft.map(({ name }) => html("option", {}, name)));
    part("plot-choice").selectedIndex = this.#draft.indexOf(this.#chosen);
    for (const control of part("editor").querySelectorAll("input, select, #add-corners, #delete-plot")) control.disabled = !this.#chosen;
    part("undo-corner").disabled = !corners.length;
    part("new-plot").disabled = this.#draft.length >= MAX_PLOTS;
    this.#showDraft();
  }

  #showDraft() {
    const plots = this.#draft.map((plot) => ({ ...plot, chosen: plot === this.#chosen })), problems = problemsOf(this.#draft);
    this.picture.showPlots(coloured(plots, this.setup));
    update(part("plot-problems"), ...items(problems));
    part("yaml").value = asYaml(this.#draft);
    part("copy").disabled = problems.length > 0;
    part("copied").textContent = "";
    this.pictureChanged();
  }
}
