/** Wire up one stepper, and return the function that moves it by a number of frames. */
function startStepper(root) {
  const frames = [...root.querySelectorAll(".frame")];
  const slots = root.querySelectorAll(".chart");
  const slider = root.querySelector("input");
  const play = root.querySelector("[data-play]");
  const [back, next] = root.querySelectorAll("[data-move]");
  const last = frames.length - 1;
  let timer = null;

  function show(wanted) {
    const at = Math.max(0, Math.min(last, wanted));
    slider.value = at;
    frames.forEach((frame, index) => frame.classList.toggle("current", index === at));
    frames[at].querySelectorAll("script").forEach((data, index) => drawChart(slots[index], data));
    root.querySelector(".count").textContent = `${at + 1} / ${frames.length}`;
    // A button that is truly disabled would lose the keyboard's focus.
    back.setAttribute("aria-disabled", at === 0);
    next.setAttribute("aria-disabled", at === last);
    if (at === last) pause();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  function move(by) {
    pause();
    show(slider.valueAsNumber + by);
  }

  back.addEventListener("click", () => move(-1));
  next.addEventListener("click", () => move(1));
  slider.addEventListener("input", () => move(0));
  play.addEventListener("click", () => {
    if (timer) return pause();
    show(slider.valueAsNumber === last ? 0 : slider.valueAsNumber + 1);
    if (slider.valueAsNumber === last) return;
    timer = setInterval(() => show(slider.valueAsNumber + 1), Number(root.dataset.pace));
    play.textContent = "Pause";
  });
  show(0);
  return move;
}

const steppers = [...document.querySelectorAll(".stepper")].map((root) => ({
  root,
  move: startStepper(root),
}));

function heightInView({ root }) {
  const { top, bottom } = root.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0);
}

// The arrow keys drive the stepper in view, so that a presenter need not click on it first.
document.addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || event.altKey || event.ctrlKey || event.metaKey) return;
  const visible = steppers.filter((stepper) => heightInView(stepper) > 0);
  visible.sort((a, b) => heightInView(b) - heightInView(a));
  const chosen = visible.find(({ root }) => root.contains(event.target)) ?? visible[0];
  if (!chosen) return;
  event.preventDefault();
  chosen.move(by);
});
