/** A table as the tab-separated text that spreadsheets copy and paste. */
import { counted } from "../core/numbers.js";

/** An apostrophe keeps a spreadsheet from running a name as a formula. */
const asText = (name) => name.replace(/\s/g, " ").replace(/^[=+\-@"]/, "'$&");
const matches = (cell, name) => [name, asText(name)].some((text) => text.toLowerCase() === cell.toLowerCase());

export function copied(table, rows) {
  const number = (text) => (text.includes("/") ? Number((text.split("/")[0] / text.split("/")[1]).toPrecision(15)) : text); // 1/3 would become a date
  const heading = [...table.parents.map(({ name }) => name), ...table.states].map(asText);
  const lines = rows.map((row) => [...table.labels(row).map(asText), ...table.rows[row].map(number)]);
  return [heading, ...lines].map((cells) => `${cells.join("\t")}\n`).join("");
}

export function blockOf(text) {
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim());
  return lines.map((line) => line.split(/[\t;]/.test(text) ? /[\t;]/ : /(?<=[\d%]),? +(?=[\d.])/).map((cell) => cell.trim()));
}

export const turned = (block) => block[0].map((_, column) => block.map((line) => line[column] ?? ""));

/**
 * Each cell of a block as `[row, column, text]`. It goes on from `column` of the first of `rows`, unless its first line
 * names the states, and perhaps the parents: those then say where each number belongs.
 */
export function placed(block, table, rows, column) {
  const find = (name) => block[0].findIndex((cell) => matches(cell, name));
  const [states, parents] = [table.states.map(find), table.parents.map(({ name }) => find(name))];
  const isNumbers = block[0].every((cell) => /^[\d.,%/ ]*$/.test(cell));
  const isHeaded = block.length > 1 && !states.includes(-1) && !isNumbers;
  const lines = isHeaded ? block.slice(1).map((line) => states.map((at) => line[at] ?? "")) : block;
  if (isHeaded) column = 0;
  if (isHeaded && !parents.includes(-1)) rows = block.slice(1).map((line) => rowOf(table, parents.map((at) => line[at] ?? "")));
  const width = lines.reduce((most, line) => Math.max(most, line.length), 0);
  if (lines.length > rows.length || column + width > table.states.length) {
    const size = (down, across) => `${counted(down, "row")} and ${counted(across, "column")}`;
    throw new RangeError(`The pasted block has ${size(lines.length, width)}, but there is room for ${size(rows.length, table.states.length - column)}`);
  }
  return lines.flatMap((line, down) => line.map((text, across) => [rows[down], column + across, text]));
}

function rowOf(table, labels) {
  return table.parents.reduce((row, { name, states }, at) => {
    const index = states.includes(labels[at]) ? states.indexOf(labels[at]) : states.findIndex((label) => matches(labels[at], label));
    if (index < 0) throw new RangeError(`The pasted block has “${labels[at]}”, which is not a state of ${name}`);
    return row * states.length + index;
  }, 0);
}
