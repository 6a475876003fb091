// The two kinds of chart: series on two axes, and labelled rows on one. Each is drawn anew for its width, so that its
// text keeps its size on a phone.

const DASHES = ["", "7 4", "2 3", "10 3 2 3", "4 4", "12 6"];
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M0-5L5 4H-5Z",
  "M-4-4H4V4H-4Z",
  "M0-5L5 0L0 5L-5 0Z",
  "M0 5L5-4H-5Z",
  "M-5-2H-2V-5H2V-2H5V2H2V5H-2V2H-5Z",
];
const MOST_SERIES = SHAPES.length;
const BAD = "var(--bad)";
const FAINT = "var(--faint)";

const colourOf = (index) => `var(--series-${index % MOST_SERIES})`;
const coloured = (colour, ...children) => svg("g", { style: `color:${colour}` }, children);
const tip = (text) => text && svg("title", {}, text);
const rule = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const pathOf = (points) => "M" + points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L");
const curve = (points, dash) => svg("path", { class: "curve", d: pathOf(points), "stroke-dasharray": dash });
const caption = (x, y, anchor, text, kind) => svg("text", { x, y, "text-anchor": anchor, class: kind }, text);

function marker(index, x, y, size = 1, text) {
  const transform = `translate(${x} ${y}) scale(${size})`;
  return svg("path", { class: "solid", d: SHAPES[index % MOST_SERIES], transform }, tip(text));
}

function box(x1, y1, x2, y2, attributes = {}, text) {
  const size = { width: Math.max(Math.abs(x2 - x1), 0.5), height: Math.max(Math.abs(y2 - y1), 0.5) };
  return svg("rect", { class: "solid", x: Math.min(x1, x2), y: Math.min(y1, y2), ...size, ...attributes }, tip(text));
}

// Cut in the middle, since names tend to differ at their ends.
function fitted(text, width) {
  const room = Math.max(Math.floor(width / 7.2), 5);
  return text.length <= room ? text : text.slice(0, room >> 1) + "…" + text.slice(1 - (room >> 1));
}

function linearTicks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].find((each) => (high - low) / (each * power) <= count) * power;
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

function logTicks(low, high, count) {
  if (high / low < 4) return linearTicks(low, high, count);
  const powers = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); ++power) powers.push(10 ** power);
  const within = (steps) => powers.flatMap((power) => steps.map((step) => step * power)).filter((each) => each >= low && each <= high);
  const ticks = [[1, 2, 5], [1, 3]].map(within).find((each) => each.length <= count) ?? within([1]);
  return ticks.filter((_, i) => i % Math.ceil(ticks.length / count) === 0);
}

// An axis is {label, units, log, range, zero, whole}. Without a range it spans the values, with a little room.
function scaleOf(axis, values, from, to, spacing) {
  const finite = values.filter((value) => Number.isFinite(value) && Math.abs(value) < 1e99 && (!axis.log || value > 1e-99));
  if (axis.zero || !finite.length) finite.push(axis.log ? 1 : 0);
  const [warp, unwarp] = axis.log ? [Math.log, Math.exp] : [Number, Number];
  let [low, high] = (axis.range ?? [least(finite), most(finite)]).map(warp);
  if (!axis.range || low === high) {
    const room = 0.06 * (high - low > 1e-6 * Math.abs(high) ? high - low : Math.abs(high) || 1);
    [low, high] = [axis.zero && low === 0 ? 0 : low - room, high + room];
  }
  const [unit, size] = unitFor(axis.units ?? PLAIN, Math.max(Math.abs(unwarp(low)), unwarp(high)) / 2);
  const count = Math.max(3, Math.abs(to - from) / spacing);
  const scale = (value) => from + (to - from) * Math.min(Math.max((warp(value) - low) / (high - low), 0), 1);
  scale.ticks = (axis.log ? logTicks : linearTicks)(unwarp(low) / size, unwarp(high) / size, count)
    .filter((tick) => !axis.whole || Number.isInteger(tick))
    .map((tick) => ({ at: scale(tick * size), text: numberText(tick, 8) }));
  const notes = [unit, axis.log && "log scale"].filter(Boolean).join(", ");
  scale.title = axis.label + (notes && ` (${notes})`);
  return scale;
}

const spansDecades = (values) => most(values) > 10 * least(values.filter((value) => value > 0));

const tickWidth = (text) => 8 * text.length;

function bottomAxis(x, bottom, width) {
  const inside = (at, half) => Math.min(Math.max(at, half), width - half);
  return [
    x.ticks.map(({ at, text }) => caption(inside(at, tickWidth(text) / 2), bottom + 16, "middle", text)),
    caption(width / 2, bottom + 34, "middle", x.title, "axis"),
  ];
}

const drawing = (width, height, title, ...parts) => svg("svg", { width, height, role: "img", "aria-label": title }, parts);

// Entries are [name, what stands for it in a box of 28 by 14].
function legendOf(entries) {
  const entry = ([name, sample]) => html("span", {}, svg("svg", { width: 28, height: 14 }, sample), name);
  return entries?.length > 0 && html("div", { class: "legend" }, entries.map(entry));
}

const redrawers = new WeakMap();
const resizing = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) redrawers.get(target)(Math.floor(contentRect.width));
});

// A card that shows `perPage` of the items at a time, as draw(items, width) makes them.
function figure({ title, note, wide, items = [0], perPage = Infinity }, draw) {
  if (!items.length) return undefined;
  const body = html("div");
  let start = 0;
  let width = 0;
  const pager = () => {
    const end = Math.min(start + perPage, items.length);
    const button = (name, to, off) => html("button", { click: () => show(to), disabled: off ? "" : undefined }, name);
    const place = `${start + 1} to ${end} of ${items.length}`;
    return html("div", { class: "pager" }, button("Back", start - perPage, start === 0), place, button("Next", end, end === items.length));
  };
  const show = (from) => {
    start = from;
    body.replaceChildren(html("div", {}, draw(items.slice(start, start + perPage), width), items.length > perPage && pager()));
  };
  redrawers.set(body, (now) => {
    if (now === width || now === 0) return;
    width = now;
    show(start);
  });
  resizing.observe(body);
  const heading = html("figcaption", {}, title, note && html("p", { class: "note" }, note));
  return html("figure", { class: wide ? "wide" : undefined }, heading, body);
}

// Two axes that span the points. paint(x, y, frame) gives what is drawn on them.
function plane(chart, points, width, paint) {
  const frame = { left: 52, right: width - 14, top: 28, bottom: 232 };
  const y = scaleOf(chart.y, points.map((point) => point[1]), frame.bottom, frame.top, 32);
  frame.left = Math.max(frame.left, ...y.ticks.map(({ text }) => tickWidth(text) + 6));
  const x = scaleOf(chart.x, points.map((point) => point[0]), frame.left, frame.right, 60);
  return drawing(width, frame.bottom + 40, chart.title,
    caption(0, 12, "start", y.title, "axis"),
    y.ticks.map(({ at, text }) => [rule("grid", frame.left, at, frame.right, at), caption(frame.left - 6, at + 4, "end", text)]),
    x.ticks.map(({ at }) => rule("grid", at, frame.top, at, frame.bottom)),
    bottomAxis(x, frame.bottom, width),
    paint(x, y, frame));
}

// A note on the chart, on whichever side of its place has room.
function flag(text, at, height, frame) {
  const leftwards = at > (frame.left + frame.right) / 2;
  const room = (leftwards ? at - frame.left : frame.right - at) - 8;
  return caption(at + (leftwards ? -8 : 8), height, leftwards ? "end" : "start", fitted(text, room), "flag");
}

// Each series is {name, points}, drawn as a line, as `dots`, or as a line that is `marked` with them. Each mark is {at, text}, on the x axis.
function seriesChart(chart, series) {
  const drawable = series
    .map((each) => ({ ...each, points: each.points.filter((point) => point.every(Number.isFinite)) }))
    .filter((each) => each.points.length);
  const marks = chart.marks ?? [];
  const trace = (index, points, size) => coloured(colourOf(index),
    (chart.dots || chart.marked || points.length === 1) && points.map(([x, y]) => marker(index, x, y, size)),
    !chart.dots && curve(points, DASHES[index]));
  return figure({ ...chart, items: drawable, perPage: MOST_SERIES }, (shown, width) => [
    plane(chart, [...shown.flatMap((each) => each.points), ...marks.map(({ at }) => [at])], width, (x, y, frame) => [
      shown.map(({ points }, index) => trace(index, points.map(([a, b]) => [x(a), y(b)]), points.length > 30 ? 0.55 : 0.9)),
      marks.map(({ at, text }, i) => coloured(BAD,
        curve([[x(at), frame.top], [x(at), frame.bottom]], "4 3"),
        flag("✕ " + text, x(at), frame.top + 12 + 15 * (i % 10), frame))),
    ]),
    legendOf(shown.map(({ name }, index) => [name, trace(index, chart.dots || chart.marked ? [[14, 7]] : [[0, 7], [28, 7]], 1)])),
  ]);
}

// Each row is {label, text, values, paint(x, top, bottom)}. Each reference is {at, text, kind}, a line across them all.
function rowChart(chart, rows) {
  const height = chart.rowHeight ?? 42;
  const references = chart.references ?? [];
  return figure({ ...chart, items: rows, perPage: 12 }, (shown, width) => {
    const values = [...shown.flatMap((row) => row.values), ...references.map(({ at }) => at)];
    const x = scaleOf({ log: chart.x.mayBeLog && spansDecades(values), ...chart.x }, values, 14, width - 14, 60);
    const draw = (row, i) => {
      const [top, bottom] = [i * height + 20, (i + 1) * height - 3];
      return [
        x.ticks.map(({ at }) => rule("grid", at, top, at, bottom)),
        references.map(({ at, kind = "reference" }) => rule(kind, x(at), top, x(at), bottom)),
        caption(0, top - 6, "start", [fitted(row.label, width - 7 * row.text.length - 24), tip(row.label)], "label"),
        caption(width, top - 6, "end", row.text),
        row.paint(x, top, bottom),
      ];
    };
    const named = references.map(({ text, kind = "reference" }) => [text, rule(kind, 14, 0, 14, 14)]);
    return [
      drawing(width, shown.length * height + 40, chart.title, shown.map(draw), bottomAxis(x, shown.length * height, width)),
      legendOf([...(chart.legend?.() ?? []), ...named]),
    ];
  });
}

// A point, and its interval if it has one.
function intervalRow(label, text, value, low, high, colour) {
  const paint = (x, top, bottom) => {
    const middle = (top + bottom) / 2;
    const cap = (at) => curve([[x(at), middle - 4], [x(at), middle + 4]]);
    const whiskers = Number.isFinite(low + high) && [curve([[x(low), middle], [x(high), middle]]), cap(low), cap(high)];
    return coloured(colour, whiskers, marker(0, x(value), middle, 1.1));
  };
  return { label, text, values: [value, low, high], paint };
}

// The parts are [name, value], laid end to end from dark to light.
const SHADES = [1, 0.55, 0.25];
const shadeLegend = (names) => () => names.map((name, i) => [name, coloured(colourOf(0), box(0, 1, 28, 13, { opacity: SHADES[i] }))]);

function barRow(label, units, parts, text = amount(units, sum(parts.map(([, value]) => value))), colour = colourOf(0)) {
  const ends = parts.map((_, i) => sum(parts.slice(0, i + 1).map(([, value]) => value)));
  const paint = (x, top, bottom) => coloured(colour, parts.map(([name, value], i) =>
    box(x(ends[i] - value), top + 2, x(ends[i]), bottom - 2, { opacity: SHADES[i] }, `${name}: ${amount(units, value)}`)));
  return { label, text, values: ends, paint };
}

// A card with a list to choose from, and the charts that chartsOf(index) makes for the choice.
function chooser(title, names, first, chartsOf) {
  const charts = html("div", { class: "charts" });
  const choose = (index) => {
    list.selectedIndex = index;
    charts.replaceChildren();
    filled(charts, {}, chartsOf(index));
  };
  const options = names.map((name) => html("option", {}, name));
  const list = html("select", { "aria-label": title, change: () => choose(list.selectedIndex) }, options);
  choose(first);
  return { card: html("figure", { class: "wide" }, html("figcaption", {}, title), html("p", {}, list), charts), choose };
}

// Cards that are drawn once the reader asks for them.
function folded(title, cards) {
  const drawn = cards.flat().filter(Boolean);
  return drawn.length > 0 && html("details", { class: "wide" }, html("summary", {}, title), html("div", { class: "charts" }, drawn));
}
