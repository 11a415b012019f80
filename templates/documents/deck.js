// Turns the slides by key, button and wheel, keeps the address in step, and opens the overview and the evidence.
const slides = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".slide")]);
const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const openSheet = () => /** @type {HTMLDialogElement | null} */ (document.querySelector("dialog[open]"));
// On a narrow screen the slides flow like a page, and scroll as usual.
const isPaged = () => innerWidth > 700 && !openSheet();
const GESTURE_GAP = 250;
let here = 0;

/** @param {string} id @param {boolean} isStep Whether the browser's Back button undoes it. */
function setAddress(id, isStep = false) {
  try {
    history[isStep ? "pushState" : "replaceState"]({ slide: here }, "", `#${id}`);
  } catch {
    // A sandboxed frame, as in a notebook, has no address to change.
  }
}

/** @param {number} place */
function mark(place) {
  here = place;
  part("#all-slides span").textContent = `${here + 1} / ${slides.length}`;
  part("#previous-slide").ariaDisabled = String(here === 0);
  part("#next-slide").ariaDisabled = String(here === slides.length - 1);
}

/** @param {number} place */
function show(place) {
  if (!slides[place]) return;
  mark(place);
  slides[place].scrollIntoView({ block: innerWidth > 700 ? "center" : "start" });
  setAddress(slides[place].id);
  // The keys go with the slide: else Tab would turn back, and a chart left behind would take the arrows.
  if (!document.activeElement?.closest(`.controls, #${CSS.escape(slides[place].id)}`))
    slides[place].focus({ preventScroll: true });
}

/** Goes to a slide, by its name or number, or opens a sheet. @param {string} id */
function follow(id) {
  const target = document.getElementById(id) ?? slides[Number(id.replace("slide-", "")) - 1];
  if (!target) return;
  const sheet = target.closest("dialog");
  const wasOpen = openSheet();
  if (sheet !== wasOpen) wasOpen?.close();
  if (!sheet) return show(slides.findIndex((slide) => slide.contains(target)));
  const isStep = location.hash !== `#${id}`;
  if (isStep && !wasOpen) setAddress(slides[here].id);
  if (!sheet.open) sheet.showModal();
  setAddress(id, isStep);
}

slides.forEach((slide, place) => {
  slide.id ||= `slide-${place + 1}`;
  slide.tabIndex = -1;
  const link = Object.assign(document.createElement("a"), { href: `#${slide.id}` });
  for (const line of [slide.querySelector(".eyebrow"), slide.querySelector("h1, h2")]) {
    link.append(Object.assign(document.createElement("span"), { textContent: line?.textContent }), " ");
  }
  part(".overview").appendChild(document.createElement("li")).append(link);
});

for (const sheet of document.querySelectorAll("dialog")) {
  sheet.addEventListener("close", () => openSheet() || show(here));
}

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const origin = slides.findIndex((slide) => slide.contains(link));
  if (origin >= 0) mark(origin);
  if (link.closest(".way-out")) openSheet()?.close();
  else follow(link.getAttribute("href")?.slice(1) ?? "");
});

addEventListener("keydown", (event) => {
  const focus = event.target instanceof Element ? event.target : document.body;
  const isOutcome = focus.matches("[name=outcome]");
  const isInField = focus.closest("input, textarea, select");
  const isTaken = event.key === " " ? isInField || focus.closest("button") : isInField && !isOutcome;
  const mayTurn = isPaged() && !(event.altKey || event.ctrlKey || event.metaKey);
  // Left to the browser, an arrow would choose the next outcome.
  if (isOutcome && event.key.startsWith("Arrow") && !mayTurn) event.preventDefault();
  if (isTaken || event.defaultPrevented || !mayTurn) return;
  if (event.key === "o") return follow("overview");
  const [next, back] = [here + 1, here - 1];
  const wanted = {
    ArrowRight: next,
    ArrowDown: next,
    PageDown: next,
    " ": event.shiftKey ? back : next,
    ArrowLeft: back,
    ArrowUp: back,
    PageUp: back,
    Home: 0,
    End: slides.length - 1,
  }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  show(wanted);
});

// A touchpad sends many small steps for one gesture, and goes on after the fingers lift. One gesture turns one slide.
const gesture = { last: -Infinity, distance: 0, turned: -Infinity };
addEventListener(
  "wheel",
  (event) => {
    const list = event.target instanceof Element && event.target.closest(".terms, textarea");
    if (!isPaged() || event.ctrlKey || (list && list.scrollHeight > list.clientHeight + 1)) return;
    event.preventDefault();
    const delta = Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : event.deltaY;
    const pixelsEach = event.deltaMode ? 40 : 1;
    const step = delta * pixelsEach;
    const isStillSpinning = Math.abs(step) >= 100 && event.timeStamp - gesture.turned > 3 * GESTURE_GAP;
    if (event.timeStamp - gesture.last > GESTURE_GAP || step * gesture.distance < 0 || isStillSpinning) {
      Object.assign(gesture, { distance: 0, turned: -Infinity });
    }
    gesture.last = event.timeStamp;
    gesture.distance += step;
    if (gesture.turned > 0 || Math.abs(gesture.distance) < 30) return;
    gesture.turned = event.timeStamp;
    show(here + Math.sign(step));
  },
  { passive: false },
);

// A finger, the scroll bar or the Tab key moves the page by itself.
addEventListener("scroll", () => {
  const place = slides.findIndex((slide) => slide.getBoundingClientRect().bottom > (isPaged() ? innerHeight / 2 : 40));
  if (place < 0 || place === here || openSheet()) return;
  mark(place);
  setAddress(slides[place].id);
});

addEventListener("resize", () => isPaged() && slides[here].scrollIntoView({ block: "center" }));
addEventListener("hashchange", () => follow(location.hash.slice(1)));
part("#previous-slide").addEventListener("click", () => show(here - 1));
part("#next-slide").addEventListener("click", () => show(here + 1));
part("#all-slides").addEventListener("click", () => follow("overview"));
part(".controls").hidden = false;
document.documentElement.classList.add("scripted");
// An address within the evidence names no slide: after a reload it is the one that was left, and else the sheet's own.
const wayOut = document.getElementById(location.hash.slice(1))?.closest("dialog")?.querySelector(".way-out a");
const ownSlide = slides.findIndex((slide) => `#${slide.id}` === wayOut?.getAttribute("href"));
mark(wayOut && slides[history.state?.slide] ? history.state.slide : Math.max(ownSlide, 0));
follow(location.hash.slice(1));
