// Keeps the decision form's entries in the browser, and saves them as decision.yaml.

/** @typedef { {outcome: string, decided_by: string, date: string, notes: string, conditions: Record<string, string>[]} } Entries */

/** A YAML string. JSON's quoting is YAML's too, but for some characters that YAML takes as line breaks or forbids. */
const quoted = (/** @type {string} */ text) =>
  JSON.stringify(text.trim()).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** @param {string} results @param {Entries} entries */
function yaml(results, { outcome, decided_by, date, notes, conditions }) {
  const lines = [
    `results: ${quoted(results)}`,
    `outcome: ${outcome}`,
    `decided_by: ${quoted(decided_by)}`,
    `date: ${date}`,
  ];
  if (conditions.length) lines.push("conditions:");
  for (const { text, owner, due } of conditions)
    lines.push(`  - text: ${quoted(text)}`, `    owner: ${quoted(owner)}`, `    due: ${due}`);
  if (notes.trim()) lines.push(`notes: ${quoted(notes)}`);
  return `${lines.join("\n")}\n`;
}

/** @param {HTMLFormElement} form */
function enliven(form) {
  const results = form.dataset.results ?? "";
  const key = `reportgen decision ${results}`;
  const terms = /** @type {HTMLElement} */ (form.querySelector(".terms"));
  const saved = /** @type {HTMLElement} */ (form.querySelector(".saved"));
  const blank = terms.children[0].cloneNode(true);
  const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
  const inputs = (/** @type {Element} */ term) =>
    /** @type {HTMLInputElement[]} */ ([...term.querySelectorAll("input, textarea")]);
  const isFilled = (/** @type {Element} */ term) => inputs(term).some((input) => input.value.trim());
  const SINGLE = /** @type {const} */ (["outcome", "decided_by", "date", "notes"]);

  const read = () =>
    /** @type {Entries} */ ({
      ...Object.fromEntries(SINGLE.map((name) => [name, field(name).value])),
      conditions: [...terms.children]
        .filter(isFilled)
        .map((term) => Object.fromEntries(inputs(term).map((input) => [input.name, input.value]))),
    });

  /** @param {Record<string, string>} values */
  function addTerm(values = {}) {
    const term = terms.appendChild(/** @type {Element} */ (blank.cloneNode(true)));
    for (const input of inputs(term)) input.value = values[input.name] ?? "";
    return term;
  }

  function check() {
    const { outcome, conditions } = read();
    if (!terms.children.length) addTerm();
    [...terms.children].forEach((term, place) => {
      const isWanted = !place && !conditions.length && outcome === "approved_with_conditions";
      for (const input of inputs(term)) {
        input.required = isWanted || isFilled(term);
        if (input.name === "due") input.min = field("date").value || field("date").min;
      }
    });
    const approve = /** @type {HTMLInputElement} */ (form.querySelector("[value=approved]"));
    approve.setCustomValidity(outcome === "approved" && conditions.length ? (form.dataset.unconditional ?? "") : "");
  }

  function keep() {
    check();
    saved.textContent = "";
    try {
      localStorage.setItem(key, JSON.stringify(read()));
    } catch {
      // Where storage is denied, the form still saves its file.
    }
  }

  const now = new Date();
  field("date").value = new Date(now.getTime() - 60_000 * now.getTimezoneOffset()).toISOString().slice(0, 10);
  terms.replaceChildren();
  try {
    /** @type {Entries} */
    const kept = JSON.parse(localStorage.getItem(key) ?? "");
    for (const name of SINGLE) field(name).value = kept[name];
    for (const values of kept.conditions) addTerm(values);
  } catch {
    // Nothing was kept.
  }
  check();

  form.addEventListener("input", keep);
  form.querySelector("#add-condition")?.addEventListener("click", () => inputs(addTerm())[0].focus());
  terms.addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLButtonElement)) return;
    event.target.closest(".term")?.remove();
    keep();
    inputs(terms)[0].focus();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // A field of spaces is as good as empty, and the browser says so once it is.
    for (const input of inputs(terms)) input.value = input.value.trim();
    if (!form.reportValidity()) return;
    const href = `data:application/yaml;charset=utf-8,${encodeURIComponent(yaml(results, read()))}`;
    Object.assign(document.createElement("a"), { href, download: "decision.yaml" }).click();
    const chosen = form.querySelector(":checked")?.parentElement?.textContent?.trim();
    saved.textContent = `✓ ${form.dataset.saved} ${chosen}.`;
  });
  // The arrow keys turn the slides, so Tab goes from one outcome to the next, and Space chooses it.
  const outcomes = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name=outcome]")]);
  outcomes.forEach((outcome, place) => {
    outcome.addEventListener("keydown", (event) => {
      const next = event.key === "Tab" && outcomes[place + (event.shiftKey ? -1 : 1)];
      if (!next) return;
      event.preventDefault();
      next.focus();
    });
  });
  form.querySelector("#save-decision")?.removeAttribute("disabled");
}

for (const form of document.querySelectorAll("form")) if (form.dataset.results) enliven(form);
