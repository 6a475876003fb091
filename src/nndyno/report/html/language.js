// The charts of generate, and of eval --task lm.

const generated = (key, label, units) => ({
  label, units, of: ({ generation }) => [generation[key], generation.intervals[key]?.low, generation.intervals[key]?.high],
});
const FIRST_TOKEN = generated("first_token_ns", "time to the first token", TIME);
const DECODE_RATE = generated("decode_tokens_per_s", "decode rate", [["tokens/s", 1]]);
const TOKENS = [["tokens", 1]];

function tokenSweepChart(title, quantity, key, results) {
  const swept = results.filter((result) => /^\d+$/.test(result.point?.values[key]));
  if (new Set(swept.map((result) => result.point.values[key])).size < 2) return undefined;
  const pointOf = (result) => [Number(result.point.values[key]), quantity.of(result)[0]];
  return seriesChart({ title: `${title} by ${key}`, x: { label: key, units: ["depth", "prompt-tokens"].includes(key) ? TOKENS : PLAIN, whole: true }, y: { ...quantity, zero: true }, marked: true },
    seriesAlong(key, swept).map(({ name, members }) => ({ name, points: members.map(pointOf) })));
}

function gapChart(decoded, label) {
  const pointsOf = ({ generation }) => generation.gaps_ns.map((gap, i) => [generation.depth + generation.prompt_tokens + i, gap]);
  return seriesChart({
    title: "Gap at each position",
    note: "Each point is the median over the generations.",
    x: { label: "position", units: TOKENS, whole: true },
    y: { label: "gap between tokens", units: TIME, zero: true },
    dots: true,
  }, decoded.map((result) => ({ name: label(result), points: pointsOf(result) })));
}

function generateCharts({ results }) {
  const label = labeller(results);
  const timed = results.filter((result) => result.generation);
  const decoded = timed.filter((result) => result.generation.decode_tokens_per_s);
  const keys = Object.keys(timed[0]?.point?.values ?? {});
  return [
    figureRows("Decoding", DECODE_RATE, decoded, label),
    figureRows("First token", FIRST_TOKEN, timed, label),
    keys.map((key) => tokenSweepChart("Decoding", DECODE_RATE, key, decoded)),
    keys.map((key) => tokenSweepChart("First token", FIRST_TOKEN, key, timed)),
    gapChart(decoded, label),
    distributionChart(decoded, label),
    ratioChart(results, label),
  ];
}

function languageCharts(evaluated, label) {
  const chart = (title, key, units) => {
    const of = ({ metrics, evaluation }) => [metrics[key], evaluation.intervals[key]?.low, evaluation.intervals[key]?.high];
    return figureRows(title, { label: key, units, of }, evaluated.filter(({ metrics }) => Number.isFinite(metrics[key])), label);
  };
  return [chart("Perplexity", "perplexity", PLAIN), chart("Divergence from the first", "kl", PLAIN), chart("Same next token as the first", "agreement", PERCENT)];
}
