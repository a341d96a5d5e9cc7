// Data reaches the page only as text nodes, and only one page of rows is in it at a time.
const PAGE = 50;
const PRINTED = 1000;
const COLUMNS = ["number", "file", "id", "worker", "category", "outcome"];

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const count = (number) => number.toLocaleString("en");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const { compare } = new Intl.Collator("en", { numeric: true });

const { terms, titles } = JSON.parse(byId("words").textContent);
const rows = all("script.rows")
  .flatMap((batch) => JSON.parse(batch.textContent))
  .map(([number, file, id, worker, category, term, reason, detail, since]) => {
    const outcome = capital(terms[term][0]);
    return { number, file, id, worker, category, term, outcome, reason, detail, since, text: "" };
  });
let matches = rows;
let first = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function tableRow(row) {
  const cells = COLUMNS.slice(0, -1).map((name) => element("td", name, element("bdi", "", row[name])));
  const outcome = element("td", "outcome", element("span", `mark ${terms[row.term][1]}`, row.outcome));
  if (row.reason) outcome.append(element("p", "aside", capital(row.detail || titles[row.reason])));
  if (row.since) outcome.append(element("b", "since", row.since));
  return element("tr", "", ...cells, outcome);
}

function draw(from = first, size = PAGE) {
  const page = matches.slice(from, from + size);
  byId("table").tBodies[0].replaceChildren(...page.map(tableRow));
  byId("shown").textContent = page.length
    ? `Showing ${count(from + 1)} to ${count(from + page.length)} of ${count(matches.length)}`
    : "No documents match.";
  // A button that is truly disabled would drop the keyboard's focus.
  byId("previous").ariaDisabled = from === 0;
  byId("next").ariaDisabled = from + size >= matches.length;
}

function searchable(row) {
  const fields = [...COLUMNS, "term", "reason", "detail", "since"].map((name) => row[name]);
  return (row.text ||= fold([...fields, titles[row.reason]].join("\n")));
}

function filter() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const term = byId("outcome").value;
  matches = rows.filter(
    (row) => (!term || row.term === term) && words.every((word) => searchable(row).includes(word)),
  );
  draw((first = 0));
}

function sort(heading) {
  const name = COLUMNS[heading.cellIndex];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of all("#table th")) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = name === "number" ? (a, b) => a - b : compare;
  rows.sort((a, b) => sign * order(a[name], b[name]) || a.number - b.number);
  filter();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}

byId("search").addEventListener("input", filter);
byId("outcome").addEventListener("change", filter);
for (const heading of all("#table th")) heading.addEventListener("click", () => sort(heading));
for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
  byId(id).addEventListener("click", () => {
    if (byId(id).ariaDisabled !== "true") draw((first += step));
  });
}
for (const link of all("a[data-reason]")) {
  link.addEventListener("click", () => {
    byId("search").value = link.dataset.reason;
    byId("outcome").value = "";
    filter();
  });
}
for (const button of all(".command button")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
addEventListener("beforeprint", () => draw(0, PRINTED));
addEventListener("afterprint", () => draw());

filter();
byId("browser").hidden = false;
