// The charts of tune.

const GOAL_AXES = {
  latency: { label: "latency", units: TIME },
  first_answer: { label: "first answer", units: TIME },
  sustained: { label: "settled latency", units: TIME },
  memory: { label: "peak memory", units: BYTES },
  energy: { label: "joules for a run", units: PLAIN },
  throughput: { label: "requests a second", units: PLAIN },
  decode: { label: "tokens a second", units: PLAIN },
};

// The best of each model in each precision. The results come with the best first.
function tradeOffChart({ results, search, settings }) {
  const key = settings?.max_error ? "relative_error" : results[search.reference].evaluation?.ranked_by;
  const kindOf = ({ name, in_force, candidate }) => `${name} ${in_force?.precision} ${candidate.standing === "rejected"}`;
  const scored = results.filter(({ candidate, metrics }) => candidate.value && metrics?.[key] !== undefined);
  const shown = scored.filter((result) => scored.find((other) => kindOf(other) === kindOf(result)) === result);
  if (shown.length < 2) return undefined;
  const points = shown.map(({ candidate, metrics }) => [candidate.value, metrics[key]]);
  const chart = {
    title: "Quality against cost",
    note: "Only candidates whose quality was checked are drawn.",
    x: { ...GOAL_AXES[search.goal], log: spansDecades(points.map(([cost]) => cost)) },
    y: { label: key, units: key === "perplexity" ? PLAIN : PERCENT },
  };
  const colour = ({ candidate }) => ({ chosen: colourOf(0), rejected: BAD })[candidate.standing] ?? FAINT;
  const outcome = ({ candidate }) => candidate.standing + (candidate.why ? `, since ${candidate.why}` : "");
  const label = (result) => `${result.name} on ${result.target}: ${outcome(result)}`;
  const paint = (x, y, frame) => shown.map((result, i) => {
    const [a, b] = [x(points[i][0]), y(points[i][1])];
    return coloured(colour(result), marker(i, a, b, 1.4, label(result)), flag(String(i + 1), a, b - 6, frame));
  });
  return figure(chart, (_, width) => [
    plane(chart, points, width, paint),
    legendOf(shown.map((result, i) => [`${i + 1}. ${label(result)}`, coloured(colour(result), marker(i, 14, 7))])),
  ]);
}

const tuneCharts = (document) => [tradeOffChart(document), sustainedCharts(document)];
