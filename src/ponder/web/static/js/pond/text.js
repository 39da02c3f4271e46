/** A scene as its model's text. The `template` has that text's own words, with "rock" or "question" between every two pieces. */
const point = (coordinates) => `(${coordinates.join(", ")})`;

/** Each ring is added to, or cut from, all that came before it. */
function rock({ rings }) {
  let parts = [];
  rings.forEach(({ hole, points }, index) => {
    if (parts.length || !hole) parts.push(`polygon(${points.map(point).join(", ")})`);
    if (parts.length > 1 && rings[index + 1]?.hole !== hole) parts = [`${hole ? "difference" : "union"}(\n  ${parts.join(",\n  ")})`];
  });
  return parts[0] ?? "polygon()";
}

/** There are none until one of them or a beetle is chosen, so a question of the user's own stays first. */
export const directions = ({ premise, conclusion, gold, blue }) =>
  premise || conclusion || gold || blue ? { premise: premise ?? "north", conclusion: conclusion ?? "east" } : {};

function question(scene) {
  const { premise, conclusion, gold, blue } = { ...scene, ...directions(scene) };
  if (!premise) return "";
  const known = Object.entries({ gold, blue }).map(([name, place]) => (place ? `, ${name} = ${point(place)}` : ""));
  return `P(blue ${conclusion} of gold | blue ${premise} of gold${known.join("")})`;
}

/** A question that is left out takes the end of its line along. */
export function pondText(scene) {
  const pieces = scene.template.map((piece, index) => (index % 2 ? { rock, question }[piece](scene) : piece));
  return pieces.map((piece, index) => (index % 2 === 0 && pieces[index - 1] === "" ? piece.slice(1) : piece)).join("");
}
