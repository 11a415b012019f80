// Lets long tables be sorted by their heads, and longer ones be filtered.

const SORTED_FROM = 4;
const FILTERED_FROM = 12;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });

/** The number that a cell starts with, or else its text; "" where it has no value. @param {HTMLElement} cell */
function sortKey(cell) {
  const given = (cell.matches("[data-sort]") ? cell : cell.querySelector("[data-sort]"))?.getAttribute("data-sort");
  // A count and the share below it are separate nodes, whose digits must not run together.
  const text = (given ?? [...cell.childNodes].map((node) => node.textContent).join(" ")).trim();
  // In a column of figures, words may come first, as in "about 0".
  const start = cell.matches(".figures") ? text.replace(/^[^\d+−-]+/, "") : text;
  const number = /^[<>≤≥]? ?([+−-]?\d[\d,]*(?:\.\d+)?(?:e[+−-]?\d+)?)(?![\d:-])/.exec(start);
  return number ? Number(number[1].replaceAll(",", "").replaceAll("−", "-")) : text.replace(/^–$/, "");
}

/**
 * Numbers come before words, and empty cells last, either way.
 * @param {number | string} a @param {number | string} b @param {number} sign
 */
function compare(a, b, sign) {
  if (typeof a === "number") return typeof b === "number" ? sign * (a - b) : -1;
  if (typeof b === "number") return 1;
  if (a && b) return sign * collator.compare(a, b);
  if (a === b) return 0;
  return a ? -1 : 1;
}

/** @param {HTMLTableCellElement[]} heads @param {HTMLTableRowElement[]} rows */
function sortable(heads, rows) {
  const body = rows[0].parentElement;
  const totals = rows[rows.length - 1].nextElementSibling;
  let column = -1;
  for (const head of heads) {
    column += head.colSpan;
    const place = column;
    if (!head.textContent?.trim() || rows.every((row) => sortKey(row.cells[place]) === "")) continue;
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...head.childNodes);
    head.append(button);
    button.addEventListener("click", () => {
      // Clicks go from ascending to descending, and then back to the table's own order.
      const was = head.getAttribute("aria-sort");
      const sign = { ascending: -1, descending: 0 }[was ?? ""] ?? 1;
      for (const other of heads) other.removeAttribute("aria-sort");
      if (sign) head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const order = [...rows].sort((a, b) => sign && compare(sortKey(a.cells[place]), sortKey(b.cells[place]), sign));
      for (const row of order) body?.insertBefore(row, totals);
    });
  }
}

/** @param {HTMLTableElement} table @param {HTMLTableRowElement[]} rows */
function filterable(table, rows) {
  const template = document.querySelector("template#table-filter");
  if (!(template instanceof HTMLTemplateElement)) return;
  const control = document.importNode(template.content, true);
  const input = control.querySelector("input");
  const count = control.querySelector("output");
  /** @param {string} text */
  const plain = (text) => text.toLowerCase().replaceAll("−", "-");
  input?.addEventListener("input", () => {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    for (const row of rows) {
      const text = plain([...row.cells].map((cell) => cell.textContent).join(" "));
      row.hidden = !words.every((word) => text.includes(word));
    }
    count?.replaceChildren(words.length ? `${rows.filter((row) => !row.hidden).length} / ${rows.length}` : "");
  });
  (table.closest(".wide") ?? table).before(control);
}

for (const table of document.querySelectorAll("table")) {
  const heads = [...(table.tHead?.rows[0]?.cells ?? [])];
  const rows = [...(table.tBodies[0]?.rows ?? [])].filter((row) => !row.matches(".total, .overall"));
  const width = heads.reduce((sum, head) => sum + head.colSpan, 0);
  // The order of a waterfall's steps, or of a matrix's rows, is part of what it says.
  if (table.matches(".matrix, .following, :has(.end)") || rows.length < 2) continue;
  const isLong = rows.length >= SORTED_FROM || table.matches(".sortable");
  if (isLong && rows.every((row) => row.cells.length === width)) sortable(heads, rows);
  if (rows.length >= FILTERED_FROM && !table.closest(".values")) filterable(table, rows);
}
