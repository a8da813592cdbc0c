// Keeps every part of the page up to date.

import { PlotEditor } from "./editor.js";
import { part } from "./elements.js";
import { showAlerts, showHealth } from "./health.js";
import { showLatest } from "./latest.js";
import { Picture } from "./picture.js";
import { followPointer } from "./pointer.js";
import { TokenNeeded, ask, pause, repeat, withinBudget } from "./requests.js";
import { refreshSeason, startSeason } from "./season.js";
import { showStatus } from "./status.js";
import { askForToken } from "./token.js";

const VIEW_MS = 100, STATE_MS = 1000, RESULTS_MS = 250, STATUS_MS = 500;
const SEASON_EVERY_MS = 60_000, RETRY_MS = 2000, LIVE_DENSITY = 1.25;

const view = new Picture(part("view"), "The camera's newest picture, with what was found in it", LIVE_DENSITY);
const editor = new PlotEditor(view);
let setup = null, state = null, answeredAt = 0, failure = null, viewPx = 0;
let shown = {}; // what each part was last fetched for

// Date.now keeps counting while a phone sleeps, which performance.now may not.
const refreshStatus = () =>
  showStatus({ setup, state, picture: view.shown, failure, silentS: (Date.now() - answeredAt) / 1000 });

function noteFailure(error) {
  failure = error instanceof TokenNeeded ? "token" : "silence";
  askForToken(failure === "token");
  if (failure === "token") part("main").hidden = true;
  refreshStatus();
}

async function refreshState() {
  const newest = await ask("state");
  part("main").hidden = false;
  if (newest.run !== setup?.run) {
    setup = await ask("setup");
    document.title = part("stand").textContent = setup.stand;
    editor.start(setup);
    startSeason(setup);
    shown = {};
  }
  if (newest.measured !== state?.measured) viewPx = 0; // the same picture may now have numbers
  [state, answeredAt, failure] = [newest, Date.now(), null];
  askForToken(false);
  showHealth(state.health);
  refreshStatus();
}

async function refreshView() {
  await withinBudget();
  if (!setup || failure) return;
  const px = view.wantedPx, time = px > viewPx ? 0 : (view.shown?.time ?? 0);
  viewPx = px;
  const picture = await ask("view", { px, time });
  if (!picture) return;
  await view.show(picture);
  part("no-view").hidden = true;
  part("pointer").hidden = false;
  editor.pictureChanged();
}

async function whenChanged(name, version, refresh) {
  if (name in shown && shown[name] === version) return;
  await refresh();
  shown[name] = version;
}

async function refreshResults() {
  if (!state || failure) return;
  const { measured, alert } = state;
  await whenChanged("latest", measured, async () => {
    await withinBudget();
    await showLatest(await ask("latest"), setup);
  });
  await whenChanged("alerts", alert?.time, async () => showAlerts((await ask("alerts")).alerts));
  // Sampling the store costs the stand time, and one more point changes little.
  if (shown.season && Date.now() - shown.seasonAt < SEASON_EVERY_MS) return;
  await whenChanged("season", measured, async () => {
    await refreshSeason();
    shown.seasonAt = Date.now();
  });
}

// Only the state tells whether the stand answers. The others try again, and meanwhile grow old.
const tryLater = () => pause(RETRY_MS);

followPointer(view);
setInterval(refreshStatus, STATUS_MS);
repeat(refreshState, STATE_MS, noteFailure);
repeat(refreshView, VIEW_MS, tryLater);
repeat(refreshResults, RESULTS_MS, tryLater);
