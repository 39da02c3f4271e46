// The procedure, as a jsPsych timeline that starts wherever the server says this participant is.

import { Connection } from "./connection.js";
import { removeStartingPosition } from "./scale.js";
import { escaped, farewell, introduction, notice, settings, stimulus } from "./screens.js";

const REDIRECT_AFTER_MS = 1500;
const { consent, texts } = settings;
const display = document.getElementById("experiment");
const connection = new Connection((offline) => (document.getElementById("offline").hidden = !offline));

let jsPsych;
let state = null;
let failure = null;

function show(markup) {
  display.innerHTML = `<div class="card">${markup}</div>`;
}

function fail(error) {
  failure = error;
  jsPsych.abortExperiment();
}

// jsPsych waits for a trial's on_finish, so the next screen can depend on the server's reply.
function update(request) {
  return request.then((reply) => (state = reply), fail);
}

function consentForm() {
  return {
    conditional_function: () => state === null,
    timeline: [
      {
        type: jsPsychHtmlButtonResponse,
        stimulus: notice(consent.text),
        choices: [consent.agree, consent.decline].map(escaped),
        button_layout: "flex",
        on_finish: ({ response }) =>
          response === 0 ? update(connection.consent()) : fail(new Error(consent.declined)),
      },
    ],
  };
}

function comprehensionCheck() {
  const unfinished = () => !state.passed;
  return {
    conditional_function: unfinished,
    loop_function: unfinished,
    timeline: [
      {
        type: jsPsychSurveyMultiChoice,
        preamble: () => introduction(state.attempts > 0),
        questions: settings.comprehension.map(({ question, options }) => ({
          prompt: escaped(question),
          options: options.map(escaped),
          required: true,
        })),
        button_label: escaped(texts.next),
        on_load: () => scrollTo(0, 0),
        on_finish: (data) => update(connection.answerComprehension(state.attempts + 1, data.response_index)),
      },
    ],
  };
}

function ratings() {
  const unfinished = () => state.remaining.length > 0;
  return {
    conditional_function: unfinished,
    loop_function: unfinished,
    timeline: [
      {
        type: jsPsychHtmlSliderResponse,
        stimulus: () => stimulus(state.remaining[0], state.total),
        labels: [`<b>0</b>${escaped(texts.low)}`, `<b>100</b>${escaped(texts.high)}`],
        button_label: escaped(texts.next),
        on_load: () => {
          scrollTo(0, 0);
          removeStartingPosition(display, settings.show_value);
        },
        on_finish: ({ response, rt }) => {
          const { number } = state.remaining.shift();
          connection.respond({ number, response, milliseconds: rt }).catch(fail);
        },
      },
    ],
  };
}

async function run() {
  if (!window.initJsPsych) throw new Error("The study could not be loaded. Please reload this page.");
  state = await connection.resume();
  jsPsych = initJsPsych({ display_element: display });
  await jsPsych.run([consentForm(), comprehensionCheck(), ratings()]);
  if (failure) throw failure;
  show(notice(texts.saving));
  state = await connection.resume();
  if (state?.completion_url === undefined) return location.reload();
  show(farewell(state.completion_url));
  if (state.completion_url) setTimeout(() => location.assign(state.completion_url), REDIRECT_AFTER_MS);
}

run().catch((error) => show(notice(error.message)));
