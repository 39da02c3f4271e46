// Turns jsPsych's slider into a scale with no starting position: a handle that began at 50 would
// manufacture the very result that the study looks for.

const HANDLE_PX = 28;
const MOVING_KEYS = /^(Arrow|Page|Home|End)/;

export function buildScale(display, showValue) {
  const slider = display.querySelector("input[type=range]");
  const button = display.querySelector("button");
  const readout = display.querySelector("output");
  slider.classList.add("unplaced");
  slider.setAttribute("aria-labelledby", "premise question");
  slider.setAttribute("aria-valuetext", display.querySelector("#hint").textContent);
  // The keyboard has to start somewhere, and a random place favours no answer.
  slider.value = Math.floor(Math.random() * 101);
  button.disabled = true;

  function show() {
    slider.classList.remove("unplaced");
    slider.removeAttribute("aria-valuetext");
    readout.parentElement.classList.add("placed");
    readout.textContent = showValue ? slider.value : "";
    button.disabled = false;
  }

  // Browsers ignore a press on the hidden handle, and some ignore a tap on the track.
  function follow(event) {
    const { left, width } = slider.getBoundingClientRect();
    slider.value = Math.round((100 * (event.clientX - left - HANDLE_PX / 2)) / (width - HANDLE_PX));
    show();
  }

  const surface = Object.assign(document.createElement("section"), { className: "surface" });
  surface.innerHTML = `<b class="numeral low">0</b><b class="numeral high">100</b>`;
  slider.replaceWith(surface);
  surface.prepend(slider);
  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    follow(event);
  });
  surface.addEventListener("pointermove", (event) => {
    if (surface.hasPointerCapture(event.pointerId)) follow(event);
  });
  surface.addEventListener("click", () => slider.focus({ preventScroll: true }));
  slider.addEventListener("input", show);
  // A key that pushes the handle against an end changes nothing, so there is no input event.
  slider.addEventListener("keydown", ({ key }) => MOVING_KEYS.test(key) && show());
  slider.focus({ preventScroll: true });
}
