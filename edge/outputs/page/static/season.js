// Any trait over the season, and the kept picture behind a point.

import { Chart } from "./chart.js";
import { html, items, part, update } from "./elements.js";
import { Picture } from "./picture.js";
import { coloured } from "./plots.js";
import { ask, newestOnly } from "./requests.js";
import { duration, when } from "./times.js";

// Until the user chooses, the first of these that has values is shown.
const FIRST_TRAITS = {
  corn: ["plot/canopy_height_mm", "plant/height_mm", "plot/plants"],
  wheat: ["plot/median_frequency_hz", "plot/canopy_height_mm", "plot/ears"],
};
const picture = new Picture(part("kept"), "The kept picture, with what was found in it");
const chart = new Chart(part("season"), showPoint), askKept = newestOnly();
let season = null, wanted = [];

async function showPoint({ name }, [time, value]) {
  const tell = (text) => update(part("point"), html("b", {}, `${name}: ${value.toFixed(season.decimals)}`), ` on ${when(time)}. ${text}`);
  const fetchPicture = async () => {
    const kept = await askKept("kept", { time, px: picture.wantedPx }).catch(() => undefined);
    await picture.show(kept ?? null);
    if (!kept) return tell(kept === null ? "No picture was kept." : "The picture could not be fetched.");
    const gapS = kept.time - time, side = gapS > 0 ? "later" : "earlier";
    const other = Math.abs(gapS) < 1 ? "" : `Its own picture is not kept: this is the nearest, from ${duration(Math.abs(gapS))} ${side}. `;
    tell(other + (kept.is_bare ? "The store holds no plants or ears for it." : ""));
  };
  part("kept-section").hidden = false;
  tell("Fetching its picture…");
  picture.onZoom = fetchPicture;
  await fetchPicture();
  part("kept-section").scrollIntoView({ block: "nearest" });
}

export function startSeason(setup) {
  part("trait").replaceChildren(...Object.entries(setup.levels).map(([level, traits]) => html(
    "optgroup", { label: `Each ${level}` }, ...traits.map(([name, heading]) => html("option", { value: `${level}/${name}` }, heading)))));
  wanted = FIRST_TRAITS[setup.crop];
  picture.showPlots(coloured(setup.plots, setup));
}

export async function refreshSeason() {
  for (const trait of wanted) {
    season = await ask("season", { trait, utc_offset_min: -new Date().getTimezoneOffset() });
    if (!wanted.includes(trait)) return; // the user has chosen another meanwhile
    part("trait").value = trait;
    if (season.chart) break;
  }
  chart.show(season.chart);
  const reasons = season.chart || season.reasons.length ? season.reasons : ["The store holds no values of this trait."];
  update(part("season-reasons"), ...items(reasons));
  update(part("definition"), season.definition + (season.chart ? " Tap a point to see its picture." : ""));
}

part("trait").onchange = () => {
  wanted = [part("trait").value];
  part("kept-section").hidden = true;
  refreshSeason().catch(() => {
    chart.show(null);
    update(part("season-reasons"), ...items(["This trait could not be fetched."]));
  });
};
