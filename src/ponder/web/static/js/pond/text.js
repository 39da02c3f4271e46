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

/** A question of the user's own stays first until a direction or a beetle is chosen. */
function question({ premise, conclusion, gold, blue }) {
  if (!premise) return "";
  const known = Object.entries({ gold, blue }).map(([name, place]) => (place ? `, ${name} = ${point(place)}` : ""));
  return `P(blue ${conclusion} of gold | blue ${premise} of gold${known.join("")})`;
}

export const pondText = (scene) => scene.template.map((piece, index) => (index % 2 ? { rock, question }[piece](scene) : piece)).join("");
