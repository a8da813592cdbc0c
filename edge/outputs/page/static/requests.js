// Asks the stand, and keeps count of the bytes so that the live view can stay within a budget.

const BYTES_PER_S = 80_000, HEADER_BYTES = 1000, ANSWER_MS = 10_000;
let paidAt = 0;

export class TokenNeeded extends Error {}

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

// Until all that was fetched so far fits the budget.
export async function withinBudget() {
  while (performance.now() < paidAt) await pause(paidAt - performance.now());
}

// Null when the stand has nothing to give.
export async function ask(name, query = {}) {
  const started = performance.now();
  const response = await fetch(`${name}.json?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(ANSWER_MS) });
  const bytes = HEADER_BYTES + Number(response.headers.get("Content-Length"));
  paidAt = Math.max(paidAt, started) + (1000 * bytes) / BYTES_PER_S;
  if (response.status === 403) throw new TokenNeeded();
  if (!response.ok) throw new Error(response.statusText);
  return response.status === 204 ? null : response.json();
}

// Gives an `ask` whose answer never arrives if it has been used again meanwhile.
export function newestOnly() {
  let count = 0;
  return async (name, query) => {
    const turn = ++count, answer = await ask(name, query);
    return turn === count ? answer : new Promise(() => {});
  };
}

// A hidden tab asks for nothing, so that the camera can rest.
export async function repeat(refresh, pauseMs, onError) {
  for (;;) {
    if (!document.hidden) await refresh().catch(onError);
    await pause(pauseMs);
  }
}
