// The class picker and the threshold slider. Every text that they show is in the page already.

const pickers = [...document.querySelectorAll("select")].filter((select) => select.closest(".picker"));

/** @param {string} wanted The class's name, or "" for all. */
function pick(wanted) {
  for (const select of pickers) {
    select.value = wanted;
    // A figure that lacks the class shows all that it has, or its first.
    if (select.selectedIndex < 0) select.selectedIndex = 0;
    for (const part of select.closest("figure, .slide")?.querySelectorAll("[data-class]") ?? []) {
      const aside = Boolean(select.value) && part.getAttribute("data-class") !== select.value;
      part.classList.toggle("aside-class", aside);
      part.toggleAttribute("hidden", aside && part.matches(".of-class"));
    }
  }
}

for (const select of pickers) {
  select.closest(".picker")?.removeAttribute("hidden");
  select.addEventListener("change", () => {
    const before = select.getBoundingClientRect().top;
    pick(select.value);
    scrollBy(0, select.getBoundingClientRect().top - before);
  });
}
pick("");

for (const explorer of document.querySelectorAll(".explorer:has(.slider)")) {
  const [slider, back] = [explorer.querySelector("input"), explorer.querySelector(".now button")];
  const mark = explorer.querySelector(".official");
  if (!slider || !(mark instanceof HTMLElement)) continue;
  const move = () => {
    for (const part of explorer.querySelectorAll("[data-steps]")) {
      part.textContent = JSON.parse(part.getAttribute("data-steps") ?? "")[slider.valueAsNumber];
    }
    slider.setAttribute("aria-valuetext", explorer.querySelector(".now output")?.textContent ?? "");
  };
  slider.addEventListener("input", move);
  back?.addEventListener("click", () => {
    slider.value = slider.defaultValue;
    move();
  });
  // The thumb's centre stops half its width short of each end.
  const share = Number(slider.defaultValue) / Number(slider.max);
  mark.style.left = `calc(8px + ${share} * (100% - 16px) - .5em)`;
  if (share > 0.7) Object.assign(mark.style, { direction: "rtl", translate: "calc(1em - 100%)" });
  for (const control of explorer.querySelectorAll("[hidden]")) control.removeAttribute("hidden");
  move();
}
