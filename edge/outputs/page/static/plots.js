// Plots as the configuration has them: what they hold, what is wrong with them, and their YAML.

export const MAX_PLOTS = 32;
const MIN_FURTHEST_MM = 100;

export const coloured = (plots, { colours }) =>
  plots.map((plot, index) => ({ ...plot, colour: colours[index % colours.length] }));

function encloses(polygon, x, y) {
  let inside = false;
  polygon.forEach(([ax, ay], index) => {
    const [bx, by] = polygon.at(index - 1);
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) inside = !inside;
  });
  return inside;
}

function holds({ polygon, distance_mm: range }, [x, y, distance]) {
  const isInRange = !range || (distance !== null && range[0] <= distance && distance <= range[1]);
  return isInRange && (!polygon || encloses(polygon, x, y));
}

// As on the stand, each belongs to the first plot that holds it.
export const heldBy = (plot, plots, spots) =>
  spots.filter((spot) => plots.find((candidate) => holds(candidate, spot)) === plot);

const side = ([ax, ay], [bx, by], [x, y]) => Math.sign((bx - ax) * (y - ay) - (by - ay) * (x - ax));

function crossesItself(polygon) {
  const edges = polygon.map((corner, index) => [polygon.at(index - 1), corner]);
  return edges.some(([a, b]) => edges.some(([c, d]) => side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0));
}

export function problemsOf(plots) {
  return plots.flatMap((plot, index) => {
    const { name, polygon, distance_mm: range } = plot, called = name || `Plot ${index + 1}`;
    return [
      !name && `${called} needs a name.`,
      name && plots.find((other) => other.name === name) !== plot && `Two plots are named ${name}.`,
      polygon?.length < 3 && `${called} needs at least three corners.`,
      polygon && crossesItself(polygon) && `${called} crosses itself: give its corners in order around it.`,
      range && !(range[0] >= 0 && range[0] < range[1] && range[1] >= MIN_FURTHEST_MM)
        && `${called} needs a nearest and then a furthest distance, in millimetres.`,
    ].filter(Boolean);
  });
}

// JSON is YAML too, but for a few characters that YAML needs escaped. Quotes keep 007 and NO as text.
function scalar(value) {
  if (Array.isArray(value)) return `[${value.map(scalar).join(", ")}]`;
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

export function asYaml(plots) {
  const entries = plots.map(({ name, genotype, ...rest }) => Object.entries({ name, genotype, ...rest })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${scalar(value)}`).join("\n    "));
  return entries.length ? `plots:\n${entries.map((entry) => `  - ${entry}\n`).join("")}` : "plots: []\n";
}
