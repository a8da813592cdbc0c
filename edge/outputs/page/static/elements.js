// Names typed by users only ever enter the page as text nodes, through these two.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const COLOURS = ["#0058a3", "#b34700", "#006b4f", "#8e2f6b", "#5c5c00", "#000"];
