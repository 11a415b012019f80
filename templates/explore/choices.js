// The class picker and the threshold slider. Every text that they show is in the page already.

const pickers = [...document.querySelectorAll("select")].filter((select) => select.closest(".picker"));

const KEY = `reportgen class ${location.pathname}`;

/**
 * Shows one class in a figure or a sentence. One that lacks it shows all that it has, or its first.
 * @param {Element} scope @param {string} wanted
 */
function show(scope, wanted) {
  const parts = [...scope.querySelectorAll("[data-class]")];
  const names = parts.map((part) => part.getAttribute("data-class"));
  const needsOne = scope.querySelector(".of-class") && !scope.querySelector(".of-all");
  const otherwise = needsOne ? names[0] : "";
  const chosen = names.includes(wanted) ? wanted : otherwise;
  parts.forEach((part, place) => {
    part.classList.toggle("picked-class", names[place] === chosen);
    part.classList.toggle("aside-class", Boolean(chosen) && names[place] !== chosen);
    if (part.matches(".of-class")) part.toggleAttribute("hidden", names[place] !== chosen);
  });
  for (const usual of scope.querySelectorAll(".of-all")) usual.toggleAttribute("hidden", Boolean(chosen));
}

/** @param {string} wanted The class's name, or "" for all. */
function pick(wanted) {
  for (const select of pickers) {
    select.value = wanted;
    if (select.selectedIndex < 0) select.selectedIndex = 0;
  }
  for (const scope of document.querySelectorAll("figure, .answer, .gate-evidence")) show(scope, wanted);
}

/** The class that was last picked in this tab, after storing `wanted` if that is given. @param {string} [wanted] */
function remembered(wanted) {
  try {
    if (wanted !== undefined) sessionStorage.setItem(KEY, wanted);
    return sessionStorage.getItem(KEY) ?? "";
  } catch {
    // A sandboxed frame, as in a notebook, has no storage.
    return wanted ?? "";
  }
}

for (const select of pickers) {
  select.closest(".picker")?.removeAttribute("hidden");
  select.addEventListener("change", () => {
    const before = select.getBoundingClientRect().top;
    pick(remembered(select.value));
    scrollBy(0, select.getBoundingClientRect().top - before);
  });
}
pick(remembered());

for (const explorer of document.querySelectorAll(".explorer:has(.slider)")) {
  const [typed, slider] = explorer.querySelectorAll("input");
  const back = explorer.querySelector(".now button");
  const mark = explorer.querySelector(".official");
  if (!slider || !(mark instanceof HTMLElement)) continue;
  /** @type {number[]} */
  const values = JSON.parse(slider.dataset.values ?? "");
  const move = () => {
    for (const part of explorer.querySelectorAll("[data-steps]")) {
      part.textContent = JSON.parse(part.getAttribute("data-steps") ?? "")[slider.valueAsNumber];
    }
    slider.setAttribute("aria-valuetext", explorer.querySelector(".now output")?.textContent ?? "");
  };
  slider.addEventListener("input", () => {
    typed.value = "";
    move();
  });
  typed.addEventListener("input", () => {
    if (Number.isNaN(typed.valueAsNumber)) return;
    const distances = values.map((value) => Math.abs(value - typed.valueAsNumber));
    slider.valueAsNumber = distances.indexOf(Math.min(...distances));
    move();
  });
  back?.addEventListener("click", () => {
    slider.value = slider.defaultValue;
    typed.value = "";
    move();
  });
  // The thumb's centre stops half its width short of each end.
  const share = Number(slider.defaultValue) / Number(slider.max);
  mark.style.left = `calc(8px + ${share} * (100% - 16px) - .5em)`;
  if (share > 0.7) Object.assign(mark.style, { direction: "rtl", translate: "calc(1em - 100%)" });
  for (const control of explorer.querySelectorAll("[hidden]")) control.removeAttribute("hidden");
  move();
}
