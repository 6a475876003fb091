// The charts of stress.

function timelineCharts(result, label) {
  const { timeline, findings, duration_ns, leak } = result.stress;
  const marks = findings.map(({ status, count, at_ns = duration_ns }) => ({ at: at_ns, text: count > 1 ? `${status}, first of ${count}` : status }));
  const chart = (name, units, keys, zero = false) => seriesChart(
    { title: `${name[0].toUpperCase()}${name.slice(1)} over time`, note: label, x: { label: "time", units: TIME, zero: true }, y: { label: name, units, zero }, marks },
    Object.entries(keys).map(([key, each]) => ({ name: each, points: timeline.map((reading) => [reading.at_ns, reading[key]]) })));
  const counted = ["descriptors", "threads"].includes(leak?.of);
  return [
    chart("memory", BYTES, { resident_bytes: "resident", heap_bytes: "heap in use" }, true),
    chart("GPU memory", BYTES, { device_bytes: "held by the workers" }, true),
    chart("latency", TIME, { latency_ns: "mean since the reading before" }, true),
    chart("temperature", CELSIUS, { temperature_c: "the hottest zone" }),
    counted && chart(leak.of, PLAIN, { [leak.of]: leak.of }, true),
  ];
}

function stressCharts({ results }) {
  const label = labeller(results);
  const watched = results.filter((result) => result.stress.timeline.length)
    .sort((a, b) => b.stress.findings.length - a.stress.findings.length);
  const nameOf = (result) => `${label(result)} (${result.stress.scenario})`;
  if (watched.length <= 1) return watched.map((result) => timelineCharts(result, nameOf(result)));
  const option = (result) => (result.stress.findings.length ? "✕ " : "") + nameOf(result);
  return [chooser("Each test over time", watched.map(option), 0, (i) => timelineCharts(watched[i], nameOf(watched[i]))).card];
}
