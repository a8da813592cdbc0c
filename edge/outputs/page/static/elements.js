// Names typed by users only ever enter the page as text nodes, through these.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const part = (id) => document.getElementById(id);

// The page's security policy allows styles only through the object, and not as an attribute.
export function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

// What has not changed is left alone, so that it can be selected, and is not read aloud again.
export function update(holder, ...children) {
  const fresh = html("div", {}, ...children);
  if (fresh.innerHTML !== holder.innerHTML) holder.replaceChildren(...fresh.childNodes);
}

export const items = (texts, kind = "") => texts.map((text) => html("li", { class: kind }, text));

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
