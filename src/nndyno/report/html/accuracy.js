// The charts of eval and score.

const headlineOf = ({ evaluation }) => evaluation.ranked_by;
const accuracyOf = (result) => result.metrics?.[headlineOf(result)];

function paretoChart(scored, label) {
  const timed = scored.filter((result) => result.latency);
  if (timed.length < 2) return undefined;
  const key = headlineOf(timed[0]);
  const chart = {
    title: "Accuracy against latency",
    note: "With 95% intervals. The front goes by the figures as measured, whether or not a difference is shown.",
    x: { label: "median latency", units: TIME, log: spansDecades(timed.map((result) => result.latency.median_ns)) },
    y: { label: key, units: PERCENT },
  };
  const placeOf = (result) => [result.latency.median_ns, accuracyOf(result)];
  const spanOf = (result) => Object.values(result.evaluation.intervals[key] ?? {}).map((end) => [result.latency.median_ns, end]);
  const front = timed.filter((result) => result.evaluation.pareto).map(placeOf).sort((a, b) => a[0] - b[0]);
  const stairs = front.flatMap((point, i) => (i ? [[point[0], front[i - 1][1]], point] : [point]));
  const paint = (x, y, frame) => {
    const placed = (points) => points.map(([a, b]) => [x(a), y(b)]);
    return [
      stairs.length > 0 && coloured(FAINT, curve([...placed(stairs), [frame.right, y(stairs.at(-1)[1])]], "4 3")),
      timed.map((result, i) => {
        const [[a, b]] = placed([placeOf(result)]);
        const span = spanOf(result);
        return coloured(colourOf(i), span.length > 0 && curve(placed(span)), marker(i, a, b, 1.4, label(result)), flag(String(i + 1), a, b - 6, frame));
      }),
    ];
  };
  const entry = (result, i) =>
    [`${i + 1}. ${label(result)}${result.evaluation.pareto ? ", on the front" : ""}`, coloured(colourOf(i), marker(i, 14, 7))];
  return figure(chart, (_, width) => [
    plane(chart, timed.flatMap((result) => [placeOf(result), ...spanOf(result)]), width, paint),
    legendOf([...timed.map(entry), ["Pareto front", coloured(FAINT, curve([[0, 7], [28, 7]], "4 3"))]]),
  ]);
}

function accuracyChart(scored, label) {
  const row = (result) => {
    const { low, high } = result.evaluation.intervals[headlineOf(result)] ?? {};
    return intervalRow(label(result), amount(PERCENT, accuracyOf(result)), accuracyOf(result), low, high, colourOf(0));
  };
  const x = { label: scored.length && headlineOf(scored[0]), units: PERCENT, range: [0, 1] };
  return rowChart({ title: "Accuracy", note: "With 95% intervals.", x }, scored.map(row));
}

// Each curve is [name, the precision at evenly spaced recalls].
function recallChart(title, curves) {
  const share = { units: PERCENT, range: [0, 1] };
  return seriesChart(
    { title, x: { label: "recall", ...share }, y: { label: "precision", ...share } },
    curves.map(([name, values = []]) => ({ name, points: values.map((value, i) => [i / (values.length - 1), value]) })));
}

function flipGallery(result, label) {
  const { flips = [], flip_count, images } = result.evaluation.comparison ?? {};
  const answer = (who, said, truth) =>
    html("p", { class: truth === undefined ? undefined : said === truth ? "good" : "bad" }, `${who}: ${said.slice(0, 80)}`);
  const card = (flip) => html("div", {},
    flip.thumbnail && html("img", { src: "data:image/jpeg;base64," + flip.thumbnail, alt: flip.image }),
    html("p", { class: "note" }, flip.image),
    answer("baseline", flip.baseline, flip.truth),
    answer("this", flip.answer, flip.truth),
    flip.truth && ![flip.baseline, flip.answer].includes(flip.truth) && html("p", {}, `truth: ${flip.truth}`));
  return figure({
    title: `${result.evaluation.preprocess ? "Images" : "Samples"} that flipped: ${label(result)}`,
    note: `Its answer differs from the baseline's on ${flip_count} of ${images} ${result.evaluation.preprocess ? "images" : "samples"}.`,
    wide: true,
    items: flips,
    perPage: 12,
  }, (shown) => html("div", { class: "gallery" }, shown.map(card)));
}

function worstGallery(result, label) {
  const { figure: key, samples = [] } = result.evaluation.worst ?? {};
  const card = ({ sample, value, truth, answer, thumbnail }) => html("div", {},
    thumbnail && html("img", { src: "data:image/jpeg;base64," + thumbnail, alt: sample }),
    html("p", { class: "note" }, sample),
    html("p", {}, `${key}: ${value?.toPrecision(key === "cosine" ? 6 : 3) ?? "none"}`),
    truth && html("p", {}, `truth: ${truth.slice(0, 80)}`),
    answer && html("p", {}, `answer: ${answer.slice(0, 80)}`));
  return figure({ title: `The worst samples: ${label(result)}`, note: `By ${key}, the worst first.`, wide: true, items: samples, perPage: 12 },
    (shown) => html("div", { class: "gallery" }, shown.map(card)));
}

function evalCharts({ results }) {
  const label = labeller(results);
  const evaluated = results.filter((result) => result.evaluation);
  if (evaluated[0]?.evaluation.task === "lm") return languageCharts(evaluated, label);
  const scored = evaluated.filter((result) => Number.isFinite(accuracyOf(result)));
  const overall = (key) => evaluated.map((result) => [label(result), result.evaluation[key]]);
  const byClass = (result) => [...result.evaluation.classes].sort((a, b) => b.count - a.count)
    .map(({ name, count, precision_50 }) => [`${name} (${count})`, precision_50]);
  return [
    paretoChart(scored, label) ?? accuracyChart(scored, label),
    distributionChart(evaluated.filter((result) => result.latency), label),
    recallChart("Precision and recall at an overlap of 0.5", overall("precision_50")),
    recallChart("Precision and recall at an overlap of 0.75", overall("precision_75")),
    evaluated.map((result) => recallChart(`By class, at 0.5: ${label(result)}`, byClass(result))),
    folded("The samples that flipped, and the worst", [flipGallery, worstGallery].map((gallery) => evaluated.map((result) => gallery(result, label)))),
  ];
}
