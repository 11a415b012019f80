// Shows the line of a chart's table that the pointer, a finger or the arrow keys are at.

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {HTMLElement} frame @param {HTMLTableElement} table */
function explore(frame, table) {
  // In the order of the chart's spots, however the table is sorted later.
  const [heads, ...lines] = [...table.rows].map((row) => [...row.cells]);
  const spot = make("i", "spot");
  const readout = make("div", "readout");
  let current = -1;

  // A chart that fills the page has a second form for narrow screens.
  const spots = () => {
    const picture = [...frame.querySelectorAll("svg")].find((svg) => svg.getBoundingClientRect().width);
    return (picture?.dataset.spots ?? "").split(" ").map((pair) => pair.split(",").map(Number));
  };

  /** @param {number} line */
  function show(line) {
    current = line;
    const [x, y] = spots()[line] ?? [Number.NaN];
    const pairs = (lines[line] ?? []).map((cell, column) => [heads[column], cell]);
    const shown = pairs.filter(([head, cell]) => !head.matches(".aside-class") && cell.textContent !== "–");
    readout.replaceChildren(
      ...shown.map(([head, cell]) => {
        const name = make("span", "", ...(head.querySelector("button") ?? head).cloneNode(true).childNodes);
        return make("p", "", name, " ", make("strong", "", cell.textContent ?? ""));
      }),
    );
    spot.hidden = Number.isNaN(x);
    Object.assign(spot.style, { left: `${x}%`, top: `${y}%` });
    const box = frame.getBoundingClientRect();
    const { width, height } = readout.getBoundingClientRect();
    const centred = (box.width * (x || 0)) / 100 - width / 2;
    const furthest = document.documentElement.clientWidth - box.left - width - 4;
    const below = box.top < height;
    // As a share, since a deck's evidence is zoomed.
    readout.style.left = `${(100 * Math.max(Math.min(centred, furthest), 4 - box.left)) / box.width}%`;
    Object.assign(readout.style, { top: below ? "100%" : "", bottom: below ? "auto" : "" });
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const box = frame.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    // Height only decides between spots that lie above one another.
    const away = spots().map(([left, top]) =>
      Number.isNaN(left) ? Infinity : Math.abs(left - 100 * x) + Math.abs(top - 100 * y) / 50,
    );
    const nearest = away.indexOf(Math.min(...away));
    if (nearest !== current) show(nearest);
  }

  frame.addEventListener("pointermove", point);
  frame.addEventListener("pointerdown", point);
  frame.addEventListener("pointerleave", (event) => event.pointerType === "touch" || show(-1));
  frame.addEventListener("blur", () => show(-1));
  document.addEventListener("pointerdown", (event) => current < 0 || event.composedPath().includes(frame) || show(-1));
  frame.addEventListener("keydown", (event) => {
    const back = Math.max(current - 1, 0);
    const next = Math.min(current + 1, lines.length - 1);
    const keys = {
      ArrowRight: next,
      ArrowDown: next,
      ArrowLeft: back,
      ArrowUp: back,
      Home: 0,
      End: lines.length - 1,
      Escape: -1,
    };
    const wanted = new Map(Object.entries(keys)).get(event.key);
    if (wanted === undefined || (wanted < 0 && current < 0) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(wanted);
  });

  spot.hidden = true;
  readout.setAttribute("aria-live", "polite");
  frame.append(spot, readout);
  frame.tabIndex = 0;
  frame.setAttribute("role", "group");
  frame.setAttribute("aria-label", document.getElementById("chart-hint")?.innerHTML ?? "");
}

for (const frame of document.querySelectorAll("div")) {
  const table = frame.matches(".explorable:has(+ .values)") && frame.nextElementSibling?.querySelector("table");
  if (table) explore(frame, table);
}
