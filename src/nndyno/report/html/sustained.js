// The charts of --sustain, in bench and in tune.

function sustainedCharts({ results }) {
  const sustained = results.filter((result) => result.sustained);
  const label = labeller(results);
  const runs = sustained.flatMap((result) => {
    const { timeline } = result.sustained;
    const processes = [...new Set(timeline.map(({ process }) => process))];
    return processes.map((process) => ({
      name: label(result) + (processes.length > 1 ? ` · run ${process + 1}` : ""),
      readings: timeline.filter((reading) => reading.process === process),
    }));
  });
  const time = { key: "at_ns", label: "time since its run began", units: TIME, zero: true };
  const latency = { key: "mean_ns", label: "mean latency", units: TIME, zero: true };
  const temperature = { key: "temperature_c", label: "temperature", units: CELSIUS };
  const chart = (title, x, y, more) => seriesChart({ title, x, y, ...more },
    runs.map(({ name, readings }) => ({ name, points: readings.map((reading) => [reading[x.key], reading[y.key]]) })));
  const marks = sustained.filter((result) => result.sustained.fell_at_ns !== undefined).slice(0, MOST_SERIES)
    .map((result) => ({ at: result.sustained.fell_at_ns, text: `${label(result)} fell` }));
  return [
    chart("Sustained latency", time, latency, { note: "Each target ran alone. The last third gives its settled speed.", marks }),
    chart("Temperature over time", time, temperature, { note: "Of the hottest zone." }),
    chart("Latency against temperature", temperature, latency, { dots: true }),
  ];
}
