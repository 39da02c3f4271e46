// The procedure: consent, the introduction and the ponds, from wherever the server says this participant is.

import { Connection } from "./connection.js";
import { hasId, isFromProlific, recruitment, reopenWithId } from "./link.js";
import { buildScale } from "./scale.js";
import { button, escaped, idForm, introduction, link, notice, settings, stimulus, waiting } from "./screens.js";

const REDIRECT_AFTER_MS = 1500;
const { consent, texts } = settings;
const display = document.getElementById("experiment");
const connection = new Connection(recruitment, (offline) => (document.getElementById("offline").hidden = !offline));

class Declined extends Error {}

function show(...parts) {
  display.innerHTML = `<div class="card">${parts.join("")}</div>`;
  scrollTo(0, 0);
}

function startJsPsych() {
  display.replaceChildren();
  return initJsPsych({ display_element: display, on_trial_start: () => scrollTo(0, 0) });
}

// Runs one jsPsych trial, and gives its data.
async function present(trial) {
  const jsPsych = startJsPsych();
  await jsPsych.run([trial]);
  show(waiting(texts.loading));
  return jsPsych.data.get().values()[0];
}

// Gives the label of the button that was pressed.
async function ask(text, ...labels) {
  const { response } = await present({
    type: jsPsychHtmlButtonResponse,
    stimulus: notice(text),
    choices: labels.map(escaped),
    button_layout: "flex",
  });
  return labels[response];
}

// Each of the next three steps gives the participant's state after it.

async function enrol() {
  await connection.checkAdmission();
  if ((await ask(consent.text, consent.agree, consent.decline)) !== consent.agree) throw new Declined();
  return connection.consent();
}

async function introduce({ attempts }) {
  const { response_index: chosen } = await present({
    type: jsPsychSurveyMultiChoice,
    preamble: introduction(attempts > 0),
    questions: settings.comprehension.map(({ question, options }) => ({
      prompt: escaped(question),
      options: options.map(escaped),
      required: true,
    })),
    button_label: escaped(texts.next),
  });
  const choices = settings.comprehension.map(({ ids }, position) => ids[chosen[position]]);
  return connection.answerComprehension(attempts + 1, choices);
}

async function ratePonds({ remaining, total }) {
  const jsPsych = startJsPsych();
  let isOvertaken = false;
  let failure;
  connection.onOvertaken = (error) => {
    failure ??= error;
    isOvertaken = true;
    jsPsych.abortExperiment();
  };
  await jsPsych.run(
    remaining.map((trial) => ({
      type: jsPsychHtmlSliderResponse,
      stimulus: stimulus(trial, total),
      labels: [texts.low, texts.high].map(escaped),
      button_label: escaped(texts.next),
      on_load: () => buildScale(display, settings.show_value),
      on_finish: ({ response, rt }) => {
        // A trial that was aborted has no response.
        if (response !== undefined) connection.respond({ number: trial.number, response, milliseconds: rt });
      },
    })),
  );
  show(waiting(texts.saving));
  if (!isOvertaken) await connection.flush();
  if (failure) throw failure;
  if (isOvertaken) await ask(texts.elsewhere, texts.resume);
  return connection.resume();
}

function sendTo(address) {
  if (address) setTimeout(() => location.assign(address), REDIRECT_AFTER_MS);
}

// Without an id, whoever is at this computer next needs a way to begin.
function showThanks(completionUrl) {
  show(notice(texts.thanks), link(completionUrl, texts.leave), hasId ? "" : button(texts.start_new));
  display.querySelector("button")?.addEventListener("click", () => {
    connection.forgetParticipant();
    location.reload();
  });
}

function wayBack() {
  if (settings.return_url) return link(settings.return_url, texts.go_back);
  return isFromProlific ? `<p>${escaped(texts.return_submission)}</p>` : "";
}

function showDeclined() {
  show(notice(consent.declined), wayBack(), button(texts.start_again));
  display.querySelector("button").addEventListener("click", () => location.reload());
  sendTo(settings.return_url);
}

function showRefusal({ message, reason }) {
  const needsId = reason === "no_id";
  show(notice(texts[reason] ?? message), needsId ? idForm() : button(texts.start_again), reason ? wayBack() : "");
  if (!needsId) return display.querySelector("button").addEventListener("click", () => location.reload());
  display.querySelector("form").addEventListener("submit", (event) => {
    event.preventDefault();
    reopenWithId(display.querySelector("input").value);
  });
}

function isFinished(state) {
  return state?.remaining?.length === 0;
}

async function run() {
  if (!window.initJsPsych) throw new Error("The study could not be loaded.");
  let state = await connection.resume();
  // With no id in the link, this may be someone else at the same computer.
  const mayBeAnother = state && !hasId;
  if (mayBeAnother && !isFinished(state)) {
    if ((await ask(texts.unfinished, texts.resume, texts.start_new)) !== texts.resume) state = null;
  }
  const finishedEarlier = isFinished(state);
  while (!isFinished(state)) {
    if (!state) state = await enrol();
    else state = await (state.passed ? ratePonds(state) : introduce(state));
  }
  showThanks(state.completion_url);
  if (!(mayBeAnother && finishedEarlier)) sendTo(state.completion_url);
}

run().catch((error) => (error instanceof Declined ? showDeclined() : showRefusal(error)));
