// How the stand is doing, and the age of everything on the page. It is green only if all is fresh.

import { html, items, part, update } from "./elements.js";
import { duration, when } from "./times.js";

const SILENT_S = 6, OLD_PICTURE_S = 15, OLD_HEALTH_S = 35, RECENT_ALERT_S = 86400;

const fault = (title, text = "") => ({ level: "fault", title, text });
const warning = (title, text = "") => ({ level: "warning", title, text });

function showAge(section, band, text) {
  for (const node of document.querySelectorAll(section)) node.classList.toggle("stale", Boolean(text));
  part(band).hidden = !text;
  update(part(band), text || "");
}

function show(notices, activity) {
  const faults = notices.filter(({ level }) => level === "fault");
  const [worst] = (notices = [...faults, ...notices.filter((notice) => !faults.includes(notice))]);
  const summary = worst && worst.title + (notices.length > 1 ? `, and ${notices.length - 1} more` : "");
  part("header").className = worst?.level ?? "fine";
  update(part("status"), html("b", {}, summary ? `${summary}. ` : ""), activity);
  update(part("notices"), ...notices.filter(({ text }) => text || notices.length > 1).map(({ level, title, text }) =>
    html("li", { class: level }, html("b", {}, `${title}. `), text)));
}

function activityOf(state, now, setup) {
  if (state.due > now) return `Next measurement in ${duration(state.due - now)}.`;
  const isBlocked = !["ok", "resting", "starting"].includes(state.health?.camera ?? "starting");
  return isBlocked || now - state.due > setup.late_s ? "A measurement is due." : "Measuring.";
}

// `silentS` is the time since `state` arrived, and `failure` is why no newer one has.
export function showStatus({ setup, state, picture, silentS, failure }) {
  if (failure === "token") return show([fault("A token is needed")], "");
  if (!state) return failure ? show([fault("The stand does not answer")], "") : undefined;
  const now = state.now + silentS, isSilent = Boolean(failure) || silentS > SILENT_S;
  const { health, alert, measured } = state, notices = [...state.notices];

  const pictureS = picture ? now - picture.time : Infinity;
  const isPictureOld = isSilent || health?.camera === "lost" || pictureS > OLD_PICTURE_S;
  update(part("seen"), picture ? (isPictureOld ? when(picture.time) : "live") : "");
  showAge("#view-section", "view-age", picture && isPictureOld && `Not live: this picture is ${duration(pictureS)} old`);
  const advice = state.advice.length ? items(state.advice) : items(["The aim looks good."], "fine");
  update(part("advice"), ...(isPictureOld || !state.seen ? [] : advice));

  const isOverdue = measured && now - measured > 2 * setup.interval_s + setup.late_s;
  update(part("measured"), measured ? `${when(measured)}, ${duration(now - measured)} ago` : "");
  showAge(".measured", "latest-age", measured && (isSilent || isOverdue) && `These values are ${duration(now - measured)} old`);

  const isHealthOld = health && now - health.time > OLD_HEALTH_S;
  showAge("#health-section", "health-age", health && (isSilent || isHealthOld) && `This report is ${duration(now - health.time)} old`);

  if (isSilent) {
    const text = "The daemon has stopped, or this device cannot reach it. Everything below is old.";
    return show([fault(`The stand has not answered for ${duration(silentS)}`, text)], "");
  }
  if (isHealthOld) notices.push(fault("Health is not being reported", "Other faults may be hidden."));
  if (now - state.due > setup.late_s) notices.push(fault("A measurement is late", `It was due ${duration(now - state.due)} ago.`));
  else if (isOverdue) notices.push(warning(`Nothing measured for ${duration(now - measured)}`));
  if (alert && now - alert.time < RECENT_ALERT_S) {
    notices.push(warning(`An alert ${duration(now - alert.time)} ago`, [alert.plot, `${alert.text}.`].filter(Boolean).join(": ")));
  }
  const isBusy = health?.camera === "ok" && state.due <= now; // a slow computer shows nothing new meanwhile
  if ((isPictureOld || !health) && health?.camera !== "lost") notices.push(warning(isBusy ? "The view waits for the measurement" : "Waiting for the camera"));
  show(notices, activityOf(state, now, setup));
}
