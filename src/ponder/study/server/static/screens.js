// The markup of each screen. Every text from study.toml passes through `escaped`.

export const settings = JSON.parse(document.getElementById("settings").textContent);
const { texts, directions } = settings;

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
  const labels = Object.entries(directions).map(([side, word]) => `<span class="${side}">${escaped(word)}</span>`);
  return `<div class="pond">${labels.join("")}<img src="${escaped(source)}" alt="${description}"></div>`;
}

export function notice(text) {
  return `<h1>${escaped(settings.title)}</h1><div class="prose">${paragraphs(text)}</div>`;
}

export function introduction(isRetry) {
  const prompt = isRetry
    ? `<p class="retry" role="alert">${escaped(texts.retry)}</p>`
    : "";
  return `${prompt}${notice(texts.introduction)}
    ${pond("static/example.svg", "A pond with a blue beetle and a gold beetle on its rock")}
    <h2>${escaped(texts.comprehension)}</h2>`;
}

export function stimulus(trial, total) {
  return `<div class="progress"><progress value="${trial.number - 1}" max="${total}"></progress>
      <span>${trial.number} / ${total}</span></div>
    ${pond(`data:image/svg+xml,${encodeURIComponent(trial.svg)}`, "A square pond with grey rock, from above")}
    <p id="premise">${sentence(texts.premise, trial.premise)}</p>
    <p id="question">${sentence(texts.question, trial.conclusion)}</p>
    <output>${escaped(texts.hint)}</output>`;
}

export function farewell(address) {
  const link = address ? `<a class="jspsych-btn" href="${escaped(address)}">${escaped(texts.leave)}</a>` : "";
  return notice(texts.thanks) + link;
}
