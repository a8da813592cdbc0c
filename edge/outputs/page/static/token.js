// The field for a token that is missing, or has been changed on the stand.

import { part } from "./elements.js";

export function askForToken(isNeeded) {
  part("token-form").hidden = !isNeeded;
}

const refuse = (why) => part("token-help").replaceChildren(why);

// The stand redirects when a token is right, so one that is still in the address was wrong.
if (location.search.includes("token=")) {
  refuse("The token in the address is not this stand's.");
  history.replaceState(null, "", location.pathname);
}

part("token-form").onsubmit = async (event) => {
  event.preventDefault();
  const response = await fetch(`./?${new URLSearchParams({ token: part("token").value })}`).catch(() => null);
  if (!response?.ok) return refuse(response ? "That is not this stand's token." : "The stand does not answer.");
  part("token").value = "";
  refuse("");
};
