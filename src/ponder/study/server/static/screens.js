// The markup of each screen. Every text from study.toml passes through `escaped`.

export const settings = JSON.parse(document.getElementById("settings").textContent);
const { texts, directions } = settings;
const SHORT_WORD = 5; // letters that fit beside the pond on a phone

export function escaped(text) {
  return String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function paragraphs(text) {
  return text.trim().split(/\n\s*\n/).map((part) => `<p>${escaped(part)}</p>`).join("");
}

function sentence(template, direction) {
  return template.split("{direction}").map(escaped).join(`<strong>${escaped(directions[direction])}</strong>`);
}

function pond(source, description) {
  const length = Math.max(directions.west.length, directions.east.length) > SHORT_WORD ? "long" : "";
  const labels = Object.entries(directions).map(
    ([side, word]) => `<span class="${side} ${length}">${escaped(word)}</span>`,
  );
  return `<div class="pond">${labels.join("")}<img src="${escaped(source)}" alt="${description}"></div>`;
}

export function notice(text) {
  return `<h1>${escaped(settings.title)}</h1><div class="prose">${paragraphs(text)}</div>`;
}

export function introduction(isRetry) {
  const prompt = isRetry ? `<p class="retry" role="alert">${escaped(texts.retry)}</p>` : "";
  const heading = settings.comprehension.length ? `<h2>${escaped(texts.comprehension)}</h2>` : "";
  return `${prompt}${notice(texts.introduction)}
    ${pond("static/example.svg", "A pond with a blue beetle and a gold beetle on its rock")}
    ${heading}`;
}

export function stimulus(trial, total) {
  return `<div class="progress"><progress value="${trial.number - 1}" max="${total}"></progress>
      <span>${trial.number} / ${total}</span></div>
    ${pond(`data:image/svg+xml,${encodeURIComponent(trial.svg)}`, "A square pond with grey rock, from above")}
    <p id="premise">${sentence(texts.premise, trial.premise)}</p>
    <p id="question">${sentence(texts.question, trial.conclusion)}</p>
    <div class="readout"><p id="hint">${escaped(texts.hint)}</p><output></output></div>`;
}

export function waiting(text) {
  return `<p class="waiting" role="status">${escaped(text)}</p>`;
}

export function link(address, label) {
  return address ? `<a class="jspsych-btn" href="${escaped(address)}">${escaped(label)}</a>` : "";
}

export function button(label) {
  return `<button class="jspsych-btn secondary">${escaped(label)}</button>`;
}

export function idForm() {
  return `<form class="identity">
      <label>${escaped(texts.your_id)} <input required autocomplete="off" autocapitalize="none"></label>
      <button class="jspsych-btn">${escaped(texts.next)}</button>
    </form>`;
}
