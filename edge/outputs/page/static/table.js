// A table of traits, whose first column stays in view when it is scrolled.

import { html, items, styled } from "./elements.js";

const FEW_ROWS = 2; // so few stand as columns instead, and then need no scrolling

function nameOf({ name, detail, colour }) {
  const node = html("span", { class: "name" }, name, ...(detail ? [html("small", {}, detail)] : []));
  return styled(node, colour ? { borderLeft: `6px solid ${colour}`, paddingLeft: "5px" } : {});
}

export function showTable(holder, { key, columns, rows, reasons }) {
  if (!rows.length) return holder.replaceChildren();
  const traits = columns.map(({ heading, definition }) => html("span", { title: definition }, heading));
  let grid = [[key, ...traits], ...rows.map((row) => [nameOf(row), ...row.cells])];
  const isTurned = rows.length <= FEW_ROWS;
  if (isTurned) grid = grid[0].map((_, column) => grid.map((cells) => cells[column]));
  const [headings, ...lines] = grid, { scrollLeft = 0, scrollTop = 0 } = holder.firstChild ?? {};
  const table = html("table", { class: isTurned ? "turned" : "" },
    html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, ...lines.map(([name, ...cells], index) => html(
      "tr", { class: !isTurned && rows[index].empty ? "empty" : "" },
      html("th", { scope: "row" }, name), ...cells.map((cell) => html("td", {}, cell)),
    ))));
  holder.replaceChildren(html("div", { class: "scroll" }, table), html("ul", { class: "reasons" }, ...items(reasons)));
  holder.firstChild.scrollTo(scrollLeft, scrollTop);
}
