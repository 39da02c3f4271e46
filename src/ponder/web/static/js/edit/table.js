/**
 * The chosen variable's table, with the rows that the user has typed and the model has not taken.
 * Such a row is `{cells, sent, fault}`, where a cell is null unless it was typed. Only the server reads the numbers.
 */
import { edit } from "./changes.js";

export class Table {
  typed = new Map();

  constructor(name, { parents, states, rows }, onChange) {
    Object.assign(this, { name, parents, states, rows, onChange });
  }

  /** The states of the parents in a row. The last parent changes fastest. */
  labels(row) {
    const labels = [];
    for (const { states } of this.parents.toReversed()) {
      labels.unshift(states[row % states.length]);
      row = Math.floor(row / states.length);
    }
    return labels;
  }

  text(row, column) {
    return this.typed.get(row)?.cells[column] ?? this.rows[row][column];
  }

  type(row, column, text) {
    const cells = this.typed.get(row)?.cells ?? this.states.map(() => null);
    this.typed.set(row, { cells: cells.with(column, text) });
  }

  revert(rows) {
    for (const row of rows) this.typed.delete(row);
    this.onChange();
  }

  /** Take the model's numbers. What was said of a refused row no longer holds once those under it change. */
  refresh(rows) {
    for (const [row, { fault }] of this.typed) {
      if (fault && String(rows[row]) !== String(this.rows[row])) this.typed.delete(row);
    }
    this.rows = rows;
  }

  /** Put typed rows in the model. `mend` is "complete" or "normalise"; without it, a row must sum to 1. */
  async apply(rows, mend) {
    const sent = rows.map((row) => [row, this.typed.get(row)]).filter(([, entry]) => entry && (mend || !entry.sent));
    if (!sent.length) return;
    for (const [, entry] of sent) entry.sent = true;
    const body = { variable: this.name, rows: Object.fromEntries(sent.map(([row, { cells }]) => [row, cells])), mend };
    const reply = await edit("with_rows", body);
    for (const [row, entry] of sent) {
      entry.fault = reply ? reply.faults[row] : "was refused";
      if (!entry.fault) this.rows[row] = reply.rows[row];
      if (!entry.fault && this.typed.get(row) === entry) this.typed.delete(row);
    }
    this.onChange();
  }
}
