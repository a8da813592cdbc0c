// The health table, and the list of alerts.

import { html, items, part, update } from "./elements.js";
import { when } from "./times.js";

const NAMES = {
  camera: "Camera", backend: "Networks run on", frames_per_s: "Frames a second",
  dropped_frames: "Frames dropped", rejected_frames: "Bad frames", backlog: "Messages waiting",
  dropped_messages: "Messages dropped", disk_free_mb: "Disk free (MB)", memory_mb: "Memory (MB)",
  temperature_c: "Temperature (°C)", row_offset_px: "Eyes out of line (px)",
  clock_synchronised: "Clock synchronised",
};

const inWords = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : String(value));

export function showHealth(health) {
  const known = Object.entries(NAMES).filter(([key]) => (health?.[key] ?? null) !== null);
  update(part("health"), html("tbody", {}, ...known.map(([key, name]) =>
    html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, inWords(health[key]))))));
}

export function showAlerts(alerts) {
  const texts = alerts.map((alert) => [when(alert.time), alert.plot, alert.text].filter(Boolean).join(": "));
  update(part("alerts"), ...items(texts.length ? texts : ["None."], "plain"));
}
