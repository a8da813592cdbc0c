import { dateTicks, drawChart, roundTicks } from "./chart.js";
import { html } from "./elements.js";
import { skeletonViewer } from "./skeletons.js";

const VIEW_MS = 150, STATE_MS = 1000, ANSWER_MS = 10000;
const HEADLINE = {
  corn: ["height_mm", "growth_mm_day", "ear_height_mm", "leaf_count", "lean_deg", "distance_mm"],
  wheat: ["median_frequency_hz", "ears", "canopy_frequency_hz", "median_damping_ratio",
    "median_amplitude_px", "median_height_mm", "ears_per_m2", "wind_m_s", "lodging_index"],
};
const CAMERA = { ok: "Measuring", resting: "Resting until the next measurement", starting: "Starting", dark: "Resting in the dark" };
const HEALTH = {
  backend: "Networks run on", frames_per_s: "Frames a second", dropped_frames: "Frames dropped",
  rejected_frames: "Bad frames", backlog: "Messages waiting", dropped_messages: "Messages dropped",
  disk_free_mb: "Disk free (MB)", memory_mb: "Memory (MB)", temperature_c: "Temperature (°C)",
  row_offset_px: "Eyes out of line (px)", clock_synchronised: "Clock synchronised",
};

const part = (id) => document.getElementById(id);
const when = (time) => (time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }) : "");
const showSkeletons = skeletonViewer(part("skeletons"));
let season = null, seasonOf = null;

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(ANSWER_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

const label = (trait) => trait.label + (trait.unit ? ` (${trait.unit})` : "");

function notices(id, texts, whenNone) {
  const items = texts.map((text) => html("li", {}, text));
  part(id).replaceChildren(...(items.length || !whenNone ? items : [html("li", { class: "fine" }, whenNone)]));
}

function showStatus(text, isFault) {
  part("status").textContent = text;
  part("status").classList.toggle("fault", isFault);
}

function showHealth(health) {
  if (!health) return;
  const fault = health.fault ?? health.camera_fault ?? health.store_fault
    ?? (health.broker_fault && `Not delivering: ${health.broker_fault}`);
  showStatus(fault ?? CAMERA[health.camera] ?? `The picture is ${health.camera}`, Boolean(fault) || !CAMERA[health.camera]);
  part("health").replaceChildren(...Object.entries(HEALTH).filter(([key]) => health[key] !== null).map(([key, name]) => {
    const value = typeof health[key] === "boolean" ? (health[key] ? "yes" : "no") : String(health[key]);
    return html("tr", {}, html("th", {}, name), html("td", {}, value));
  }));
}

function showLatest({ crop, latest }) {
  const columns = latest?.plants ?? latest?.plots ?? [];
  const traits = HEADLINE[crop].map((name) => season.traits.find((trait) => trait.name === name));
  const heading = (own) => [own.plot, own.plant && `plant ${own.plant}`].filter(Boolean).join(", ") || "All";
  const cell = (own, { name }) => {
    const range = own.uncertainty?.[name];
    return html("td", {}, own[name] === null ? "–" : `${own[name]}${range ? ` ±${range}` : ""}`);
  };
  part("measured").textContent = when(latest?.time);
  part("latest").replaceChildren(...(columns.length ? [
    html("tr", {}, html("td"), ...columns.map((own) => html("th", {}, heading(own)))),
    ...traits.map((trait) => html("tr", {}, html("th", { title: trait.definition }, label(trait)), ...columns.map((own) => cell(own, trait)))),
  ] : []));
  const reasons = new Set(columns.flatMap((own) => traits.map(({ name }) => own.missing[name])).filter(Boolean));
  part("reasons").textContent = !columns.length ? "Nothing has been measured yet."
    : reasons.size ? `A dash could not be measured: ${[...reasons].join("; ")}.` : "";
}

function showSeason() {
  const trait = season.traits.find(({ name }) => name === part("trait").value);
  const curves = season.curves.map(({ name, rows }) => ({
    name,
    points: rows.filter((row) => row[trait.name] !== null).map((row) => [Date.parse(row.time), row[trait.name]]),
  }));
  drawChart(part("season"), curves, dateTicks);
  part("definition").textContent = `${trait.definition}.`;
}

async function refreshSeason(state) {
  season = await (await get("season.json")).json();
  if (!part("trait").length) {
    part("trait").append(...season.traits.map((trait) => html("option", { value: trait.name }, label(trait))));
    part("trait").value = HEADLINE[state.crop][0];
    part("trait").onchange = window.onresize = showSeason;
  }
  showSeason();
  notices("alerts", season.alerts.map((alert) => [when(alert.time), alert.plot, alert.text].filter(Boolean).join(": ")), "None.");
}

async function refreshState() {
  const state = await (await get("state.json")).json();
  document.title = part("stand").textContent = state.stand;
  part("seen").textContent = when(state.seen);
  showHealth(state.health);
  notices("advice", state.advice, state.seen && "The aim looks good.");
  const plants = state.skeletons.filter((plant) => plant.stem.mm);
  part("skeleton-section").hidden = !plants.length;
  showSkeletons(plants);
  part("spectrum-section").hidden = !state.spectra.length;
  drawChart(part("spectra"), state.spectra, roundTicks);
  const newest = `${state.latest?.time} ${state.alerted}`;
  if (newest !== seasonOf) {
    await refreshSeason(state);
    showLatest(state);
    seasonOf = newest;
  }
}

async function refreshView() {
  const response = await get("view.jpg"), view = part("view"), old = view.src;
  if (response.status !== 200) return;
  view.src = URL.createObjectURL(await response.blob());
  view.hidden = false;
  await view.decode().finally(() => URL.revokeObjectURL(old));
}

// A hidden tab asks for nothing, so that the camera can rest.
async function repeat(refresh, pauseMs) {
  for (;;) {
    if (!document.hidden) await refresh().catch(() => showStatus("The stand does not answer", true));
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}

repeat(refreshState, STATE_MS);
repeat(refreshView, VIEW_MS);
