// Elements, numbers and tables. Text from a result only ever becomes a text node or an attribute's value.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const sum = (values) => values.reduce((a, b) => a + b, 0);

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// Each kind of number has its units, the smallest first.
const TIME = [["ns", 1], ["µs", 1e3], ["ms", 1e6], ["s", 1e9], ["min", 6e10], ["h", 36e11]];
const BYTES = [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9]];
const PERCENT = [["%", 0.01]];
const POINTS = [["points", 0.01]];
const CELSIUS = [["°C", 1]];
const PLAIN = [["", 1]];

const unitFor = (units, value) => units.filter(([, size]) => size <= Math.abs(value)).pop() ?? units[0];

function numberText(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size > 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

function amount(units, value) {
  if (!Number.isFinite(value)) return "-";
  const [name, size] = unitFor(units, value);
  return numberText(value / size) + (name === "%" || !name ? name : " " + name);
}

const signed = (units, value) => (value > 0 ? "+" : "") + amount(units, value);

// Returns what names a result by whatever tells it from the others.
function labeller(results) {
  const keys = ["name", "target", "device"].filter((key) => results.some((each) => each[key] !== results[0][key]));
  return (result) => (keys.length ? keys : ["name", "target"]).map((key) => result[key]).filter(Boolean).join(" · ");
}

// A cell's number, with its unit taken into account; NaN if it has none.
function cellValue(text) {
  const [, number, unit] = text.match(/([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?([a-zA-Zµ]*)/) ?? [];
  if (/^[\d.]+x as slow|^slower: /.test(text)) return 1 / number; // so that speeds sort as one scale
  return Number(number) * ([...TIME, ...BYTES, ["us", 1e3]].find(([name]) => name === unit)?.[1] ?? 1);
}

function sortRows(body, column, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = [...body.rows].map((row) => {
    const { className, textContent } = row.cells[column];
    const tone = ["bad", "warning", "good"].indexOf(className);
    const value = className === "plain" ? NaN : cellValue(textContent);
    return { row, tone: tone < 0 ? 3 : tone, value: Number.isNaN(value) ? Infinity : value, text: textContent };
  });
  keyed.sort((a, b) => direction * (a.tone - b.tone || a.value - b.value || collator.compare(a.text, b.text)));
  for (const { row } of keyed) body.append(row);
}

function makeSortable(table) {
  const titles = [...table.tHead.rows[0].cells];
  titles.forEach((title, column) => {
    const click = () => {
      const ascending = title.getAttribute("aria-sort") !== "ascending";
      for (const other of titles) other.removeAttribute("aria-sort");
      title.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sortRows(table.tBodies[0], column, ascending ? 1 : -1);
    };
    if (title.textContent) title.replaceChildren(html("button", { click }, title.textContent));
  });
}

function addFilter(table) {
  const showWhole = () => table.parentNode.classList.add("whole");
  table.parentNode.addEventListener("scroll", showWhole);
  const input = ({ target }) => {
    showWhole();
    const wanted = target.value.toLowerCase();
    for (const row of table.tBodies[0].rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  };
  const label = `Filter ${table.tBodies[0].rows.length} rows`;
  table.parentNode.before(html("input", { type: "search", placeholder: label, "aria-label": label, input }));
}
