/** Advice on a data set names the options of `ponder learn`. On the page it has to name the page's own. */
const PHRASES = [
  ["list all the marks of a blank, or none, after --missing (missing= in Python)", "list all the marks of a blank under Blanks, where a lone comma means none"],
  ["after --missing (missing= in Python)", "under Blanks"],
  ["add --every-row (every_row=True in Python)", "tick “Every row is a case”"],
  ["add --match-case, and if one, --no-match-case (match_case=True or False in Python)", "choose “Letter case matters”, and if one, “Ignore letter case”"],
  [/(leave it out|set it aside) with --ignore .*? \(ignore= in Python\)/g, "untick it under Columns"],
  [/add (--[a-z]+ \d+) \(\w+=\d+ in Python\)/g, "learn it in a terminal, by ponder learn $1"], // the page has no control for these
  [/with (--[a-z]+) \(\w+= in Python\)/g, "in a terminal, by ponder learn $1"],
];

export const advice = (text) => text && PHRASES.reduce((words, phrase) => words.replaceAll(...phrase), text);
