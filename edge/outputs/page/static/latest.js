// The newest measurement: its tables, and for corn one plant with its leaves.

import { Chart } from "./chart.js";
import { html, part } from "./elements.js";
import { Picture } from "./picture.js";
import { newestOnly } from "./requests.js";
import { skeletonViewer } from "./skeletons.js";
import { showTable } from "./table.js";

const PLANT_PICTURE_PX = 1920;
const picture = new Picture(part("plant-picture"), "The plant as it was measured, with its leaves' ranks");
const spectra = new Chart(part("spectra")), showSkeletons = skeletonViewer(part("skeletons")), ask = newestOnly();
let plants = [], shownWidth = innerWidth;

function showPlant() {
  const plant = plants[part("plant").selectedIndex];
  part("leaves-of").textContent = `of #${plant.number}`;
  showTable(part("leaves"), plant.leaves);
  if (picture.shown && plant.px.length) picture.zoomToPlant(plant);
}

async function showPlants(latest) {
  const chosen = part("plant").value;
  part("plant").replaceChildren(...plants.map(({ number, plot }) =>
    html("option", { value: number }, `#${number}${plot ? ` in ${plot}` : ""}`)));
  part("plant").selectedIndex = Math.max(plants.findIndex(({ number }) => String(number) === chosen), 0);
  showPlant();
  const kept = await ask("kept", { time: latest.time, px: PLANT_PICTURE_PX });
  // Another measurement's picture might rank the leaves differently.
  await picture.show(kept && Math.abs(kept.time - latest.time) < 1 ? kept : null);
  part("plant-hint").textContent = picture.shown
    ? "The picture is the measurement's own, so its ranks are the table's. Rank 1 is the lowest leaf seen."
    : "This measurement's picture was not kept.";
  showPlant();
}

export async function showLatest(latest, setup) {
  plants = latest?.plants ?? [];
  const isBare = latest && setup.crop === "corn" && !plants.length;
  part("no-latest").textContent = !latest ? "Nothing has been measured yet." : isBare ? "The last measurement found no plants." : "";
  showTable(part("plots"), latest?.plots ?? { rows: [] });
  showTable(part("plants"), latest?.plant_table ?? { rows: [] });
  part("spectrum-section").hidden = !latest?.spectra;
  spectra.show(latest?.spectra);
  const solid = plants.filter(({ mm: [stem] }) => stem?.length);
  part("skeleton-section").hidden = !solid.length;
  showSkeletons(solid);
  part("plant-section").hidden = part("leaf-section").hidden = !plants.length;
  if (plants.length) await showPlants(latest);
}

part("plant").onchange = showPlant;
// Scrolling a phone changes the height too, which must not undo a zoom.
addEventListener("resize", () => {
  if (plants.length && shownWidth !== innerWidth) showPlant();
  shownWidth = innerWidth;
});
