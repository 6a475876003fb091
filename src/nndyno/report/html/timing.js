// The charts of bench, suite and compare.

function verdictColour(verdict) {
  if (["faster", "better"].includes(verdict)) return "var(--good)";
  return ["slower", "worse"].includes(verdict) ? BAD : FAINT;
}

// The value below which that share of a histogram's runs lie.
function quantileOf({ values_ns, counts }, share) {
  let left = share * sum(counts);
  return values_ns.find((_, i) => (left -= counts[i]) <= 0);
}

function distributionRow(label, { histogram, median_ns, min_ns }) {
  const binWidth = 4;
  const end = quantileOf(histogram, 0.99) ?? median_ns;
  const paint = (x, top, bottom) => {
    const bins = new Map();
    histogram.values_ns.forEach((value, i) => {
      const bin = Math.floor(x(value) / binWidth) * binWidth;
      if (value <= end) bins.set(bin, (bins.get(bin) ?? 0) + histogram.counts[i]);
    });
    const [floor, peak] = [bottom - 7, most([...bins.values()])];
    const bars = [...bins].map(([at, count]) =>
      box(at, floor, at + binWidth - 0.5, floor - Math.max(1, ((floor - top) * count) / peak), {}, `${count} runs`));
    return [coloured(colourOf(0), bars), coloured("var(--ink)", marker(1, x(median_ns), bottom - 2, 0.9))];
  };
  return { label, text: amount(TIME, median_ns), values: [min_ns, end], paint };
}

function distributionChart(timed, label) {
  return rowChart({
    title: "Distribution of latency",
    note: "A bar's height is its share of the runs. The slowest 1% are not drawn.",
    x: { label: "latency", units: TIME, mayBeLog: true },
    rowHeight: 66,
    legend: () => [["median", coloured("var(--ink)", marker(1, 14, 7))]],
  }, timed.map((result) => distributionRow(label(result), result.latency)));
}

function courseChart(timed, label) {
  const pointsOf = (result) => (result.processes ?? []).flatMap((each) => each.rounds).map((round) => [round.at_ns, round.median_ns]);
  return seriesChart({
    title: "Latency over time",
    note: "Each point is the median of one round.",
    x: { label: "time since timing began", units: TIME, zero: true },
    y: { label: "latency", units: TIME, log: spansDecades(timed.map((result) => result.latency.median_ns)) },
    dots: true,
  }, timed.map((result) => ({ name: label(result), points: pointsOf(result) })));
}

function sizeChart(timed, label) {
  const sized = timed.filter((result) => result.samples?.by_size);
  const pointsOf = ({ samples }) => samples.by_size.map(({ least, most, mean_ns }) => [(least + most) / 2, mean_ns]);
  return seriesChart({
    title: "Latency against the size of the input",
    note: "Each point is the mean over samples of about that size.",
    x: { label: `elements in ${sized[0]?.samples.size_of}`, units: PLAIN, zero: true },
    y: { label: "mean latency", units: TIME, zero: true },
    marked: true,
  }, sized.map((result) => ({ name: label(result), points: pointsOf(result) })));
}

function ratioChart(results, label) {
  const compared = results.filter((result) => result.comparison);
  const baselines = new Set(compared.map(({ comparison }) => comparison.baseline));
  const row = (result) => {
    const { ratio, low, high, of, cannot_tell: cause } = result.comparison;
    const verdict = cause ? "cannot tell" : result.comparison.verdict;
    const speed = ratio <= 1 ? `${numberText(1 / ratio)}× as fast` : `${numberText(ratio)}× as slow`;
    return intervalRow(label(result), `${verdict}${result.throughput ? ` on ${of}` : ""}: ${speed}`, ratio, low, high, verdictColour(verdict));
  };
  return rowChart({
    title: "Time against the baseline",
    note: "With 95% intervals. Further left is faster." + (compared.some(({ comparison }) => comparison.of === "throughput")
      ? " On throughput, the time is one over the requests a second." : ""),
    x: { label: "time over the baseline's", units: [["×", 1]], mayBeLog: true },
    references: [{ at: 1, text: baselines.size === 1 ? label(results[[...baselines][0]]) : "each one's baseline" }],
  }, compared.map(row));
}

function startChart(results, label) {
  const names = ["load", "compile", "first run"];
  const row = (result) => {
    const { load_ns, compile_ns, first_run_ns = 0 } = result.costs;
    return barRow(label(result), TIME, [load_ns, compile_ns, first_run_ns].map((time, i) => [names[i], time]));
  };
  return rowChart(
    { title: "Time to the first answer", x: { label: "time", units: TIME, zero: true }, legend: shadeLegend(names) },
    results.filter((result) => result.costs).map(row));
}

function cacheChart(results, label) {
  const kinds = [["no cache", "without_ns"], ["saving", "saving_ns"], ["from cache", "cached_ns"]];
  const rows = (result) => kinds.filter(([, key]) => result.cache[key].length).map(([name, key]) =>
    barRow(`${label(result)}: ${name}`, TIME, [[name, median(result.cache[key])]]));
  return rowChart(
    { title: "Compiling with and without a cache", x: { label: "median compile time", units: TIME, zero: true } },
    results.filter((result) => result.cache).flatMap(rows));
}

const LATENCY = { label: "median latency", units: TIME, of: ({ latency }) => [latency.median_ns, latency.low_ns, latency.high_ns] };
const THROUGHPUT = { label: "requests a second", units: PLAIN, of: ({ throughput }) => [throughput.per_second, throughput.low, throughput.high] };
const missedRate = (result) => result.throughput?.kept === false;

// The results that differ only in the swept `key`, under a name for what they have in common.
function seriesAlong(key, results) {
  const others = (result) => Object.entries(result.point.values).filter(([each]) => each !== key).map((pair) => pair.join("="));
  const plain = (result) => ({ name: result.point.model, target: result.point.target, device: result.device });
  const label = labeller(results.map(plain));
  const series = new Map();
  for (const result of results) {
    const name = [label(plain(result)), ...others(result)].join(" · ");
    series.set(name, [...(series.get(name) ?? []), result]);
  }
  const place = (result) => Number(result.point.values[key]) || 0;
  return [...series].map(([name, members]) => ({ name, members: members.sort((a, b) => place(a) - place(b)) }));
}

function figureRows(title, quantity, results, label) {
  const row = (result) => {
    const [value, low, high] = quantity.of(result);
    const text = amount(quantity.units, value) + (missedRate(result) ? ", ✕ rate not kept" : "");
    return intervalRow(label(result), text, value, low, high, missedRate(result) ? BAD : colourOf(0));
  };
  return rowChart({ title, note: "With 95% intervals.", x: { ...quantity, mayBeLog: true } }, results.map(row));
}

function axisFor(quantity, values) {
  const log = spansDecades(values) && least(values) > 0;
  return { ...quantity, log, zero: !log };
}

const missedNote = (results) => (results.some(missedRate) ? "Where the rate was not kept, the latency grows with the length of the run." : "");

// Lines along a key whose values are numbers.
function sweepChart(key, swept) {
  const quantity = key !== "rate" && swept.every((result) => result.throughput && !result.throughput.rate) ? THROUGHPUT : LATENCY;
  const pointOf = (result) => [Number(result.point.values[key]), quantity.of(result)[0]];
  const [xs, ys] = [0, 1].map((i) => swept.map((result) => pointOf(result)[i]));
  return seriesChart({
    title: `${quantity === LATENCY ? "Latency" : "Throughput"} by ${key}`,
    note: missedNote(swept),
    x: { label: key === "rate" ? "rate, in requests a second" : key, log: spansDecades(xs) && least(xs) > 0, whole: xs.every(Number.isInteger) },
    y: axisFor(quantity, ys),
    marked: true,
  }, seriesAlong(key, swept).map(({ name, members }) => ({ name, points: members.map(pointOf) })));
}

function sweepCharts(timed, label) {
  const swept = timed.filter((result) => result.point);
  const keys = Object.keys(swept[0]?.point.values ?? {});
  const numeric = keys.filter((key) => swept.every((result) => /^[\d.]+(e[-+]?\d+)?$/.test(result.point.values[key])));
  return [...numeric.map((key) => sweepChart(key, swept)), numeric.length < keys.length && figureRows("Latency at each point", LATENCY, swept, label)];
}

function tradeChart(served) {
  if (served.length < 2) return undefined;
  const keys = Object.keys(served[0].point.values);
  const key = ["rate", "concurrency", ...keys].find((each) => keys.includes(each));
  const pointOf = (result) => [result.throughput.per_second, result.latency.mean_ns]; // a median hides the few that wait
  return seriesChart({
    title: "Throughput against latency",
    note: `Further right and lower is better. ${key ? `A line follows the ${key}. ` : ""}${missedNote(served)}`,
    x: axisFor(THROUGHPUT, served.map((result) => pointOf(result)[0])),
    y: axisFor({ label: "mean latency", units: TIME }, served.map((result) => pointOf(result)[1])),
    marked: true,
  }, seriesAlong(key, served).map(({ name, members }) => ({ name, points: members.map(pointOf) })));
}

function cycleChart(results, label) {
  const names = ["unchanged shape", "cost of change"];
  const cycled = results.filter((result) => result.cycle);
  const rows = (result) => result.cycle.map((shape) => {
    const change = Math.max(shape.change_ns, 0);
    return barRow((cycled.length > 1 ? `${label(result)}: ` : "") + shape.label, TIME,
      [[names[0], shape.latency.median_ns - change], [names[1], change]]);
  });
  return rowChart({
    title: "Changing shape",
    note: "Writing the inputs and running, straight after another shape.",
    x: { label: "median time", units: TIME, zero: true },
    legend: shadeLegend(names),
  }, cycled.flatMap(rows));
}

function benchCharts({ results }) {
  const label = labeller(results);
  const timed = results.filter((result) => result.latency);
  const served = timed.filter((result) => result.throughput && result.point);
  return [
    sustainedCharts({ results }),
    sweepCharts(timed, label),
    figureRows("Throughput", THROUGHPUT, served, label),
    tradeChart(served),
    cycleChart(results, label),
    sizeChart(timed, label),
    distributionChart(timed, label),
    courseChart(timed.filter((result) => !result.sustained), label),
    ratioChart(results, label),
    startChart(results, label),
    cacheChart(results, label),
  ];
}

function suiteCharts({ results }) {
  const label = labeller(results);
  return [distributionChart(results.filter((result) => result.latency), label), startChart(results, label), cacheChart(results, label)];
}

function changeChart(results, label, { key, title, unit, better }) {
  const [units, worse] = [unit === "share" ? POINTS : PERCENT, better === "higher" ? -1 : 1];
  const fails = (figure) => figure.worse_by_at_least > figure.limit || figure.undecided === true;
  const entries = results
    .flatMap((result) => result.change.figures.filter(({ of, metric }) => (metric ?? of) === key).map((figure) => ({ result, figure })))
    .sort((a, b) => fails(b.figure) - fails(a.figure) || worse * (b.figure.change - a.figure.change));
  const row = ({ result, figure }) => intervalRow(
    label(result), `${signed(units, Math.round(1000 * figure.change) / 1000)}, ${fails(figure) ? "✕ failed" : figure.cannot_tell ? "cannot tell" : figure.verdict}`,
    figure.change, figure.interval?.low, figure.interval?.high, verdictColour(figure.verdict));
  const limit = entries[0]?.figure.limit;
  const limits = limit === undefined ? [] : [{ at: worse * limit, kind: "limit", text: `the limit, ${signed(units, worse * limit)}` }];
  return rowChart({
    title: `Change in ${title}`,
    note: `With 95% intervals, the worst first. Further ${worse > 0 ? "right" : "left"} is worse.`,
    x: { label: "new against old", units },
    references: [{ at: 0, text: "no change" }, ...limits],
  }, entries.map(row));
}

function compareCharts({ results }) {
  return TRACKED_FIGURES.map((figure) => changeChart(results, labeller(results), figure));
}
