import { COLOURS, html, svg } from "./elements.js";

const HEIGHT = 260, LEFT = 56, RIGHT = 30, TOP = 12, BOTTOM = 28;

export function roundTicks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(6)))
    .map((value) => [value, String(value)]);
}

export function dateTicks(low, high, count) {
  if (high - low < count * 60e3) count = 2;
  const format = high - low > 3 * 86400e3 ? { day: "numeric", month: "short" } : { timeStyle: "short" };
  return Array.from({ length: count }, (_, index) => low + (index * (high - low)) / (count - 1))
    .map((time) => [time, new Date(time).toLocaleString([], format)]);
}

// Each curve is {name, points: [[x, y], ...]}.
export function drawChart(holder, curves, xTicks) {
  const points = curves.flatMap((curve) => curve.points);
  if (!points.length) return holder.replaceChildren("Nothing has been measured yet.");
  const xs = points.map(([x]) => x), width = holder.clientWidth;
  const low = Math.min(...xs), high = Math.max(...xs, low + 1);
  const ys = points.map(([, y]) => y);
  const bottom = Math.min(0, ...ys), top = 1.08 * Math.max(...ys, 1e-3);
  const across = (x) => LEFT + ((x - low) / (high - low)) * (width - LEFT - RIGHT);
  const down = (y) => TOP + ((top - y) / (top - bottom)) * (HEIGHT - TOP - BOTTOM);

  const chart = svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img" });
  for (const [y, label] of roundTicks(bottom, top, 5)) {
    chart.append(
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: down(y), y2: down(y) }),
      svg("text", { x: LEFT - 6, y: down(y) + 5, "text-anchor": "end" }, label),
    );
  }
  for (const [x, label] of xTicks(low, high, width < 500 ? 3 : 5)) {
    chart.append(svg("text", { x: across(x), y: HEIGHT - 6, "text-anchor": "middle" }, label));
  }
  const legend = html("div", { class: "legend" });
  curves.filter((curve) => curve.points.length).forEach((curve, index) => {
    const colour = COLOURS[index % COLOURS.length], dashed = index >= COLOURS.length;
    const path = curve.points.map(([x, y]) => [across(x), down(y)]), [cx, cy] = path.at(-1);
    chart.append(
      svg("polyline", { points: path.join(" "), stroke: colour, "stroke-dasharray": dashed ? "2 7" : "none" }),
      svg("circle", { cx, cy, r: 4, fill: colour }),
    );
    const key = html("span", {}, `${dashed ? "┄" : "━"} ${curve.name}`);
    key.style.color = colour;
    legend.append(key);
  });
  holder.replaceChildren(chart, legend);
}
