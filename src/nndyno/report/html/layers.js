// The charts of diff and profile.

// A column for each layer, which is {name, value, line, flag, bad}. A click on one calls choose(index).
function layerChart(chart, layers, choose) {
  const points = layers.flatMap(({ value, line }, i) => [[i + 1, value], [i + 1, line]]);
  const x = { label: chart.across, range: [0.4, layers.length + 0.6], whole: true };
  const paint = (x, y, frame) => {
    const column = (i, half, top, attributes, text) => box(x(i + 1 - half), top, x(i + 1 + half), frame.bottom, attributes, text);
    const line = layers.flatMap((layer, i) => (layer.line > 0 ? [[x(i + 1), y(layer.line)]] : []));
    return [
      layers.map(({ value, bad }, i) => value > 0 && coloured(bad ? BAD : colourOf(0), column(i, 0.38, y(value)))),
      line.length > 0 && coloured("var(--ink)", curve(line)),
      layers.map((layer, i) => layer.bad && coloured(BAD, caption(x(i + 1), frame.top - 2, "middle", "✕", "flag"))),
      layers.map((layer, i) => layer.flag && coloured(layer.bad ? BAD : "var(--ink)",
        rule("reference", x(i + 1), frame.top, x(i + 1), frame.bottom), flag(layer.flag, x(i + 1), frame.top + 12, frame))),
      layers.map(({ name, value }, i) =>
        column(i, 0.5, frame.top, { class: "target", click: () => choose?.(i) }, `${name}: ${amount(chart.y.units, value)}`)),
    ];
  };
  return figure({ ...chart, wide: true, items: layers }, (_, width) =>
    [plane({ ...chart, x }, points, width, paint), legendOf(chart.legend?.())]);
}

function errorHistogram({ picture: { histogram }, total: { max_abs } }) {
  const chart = {
    title: "Histogram of the error",
    x: { label: "candidate less reference", range: [-max_abs, max_abs] },
    y: { label: "elements", zero: true, whole: true },
  };
  const edge = (i) => max_abs * ((2 * i) / histogram.length - 1);
  return figure(chart, (_, width) => plane(chart, histogram.map((count) => [0, count]), width, (x, y) =>
    coloured(colourOf(0), histogram.map((count, i) => count > 0 && box(x(edge(i)) + 0.5, y(0), x(edge(i + 1)) - 0.5, Math.min(y(count), y(0) - 1), {}, `${count} elements`)))));
}

function heatMap({ picture: { rows, heat }, total: { max_abs } }) {
  const columns = heat.length / rows;
  const share = { units: PERCENT, range: [0, 1] };
  const chart = { title: "Where the error is", x: { label: "position in the tensor", ...share }, y: { label: "channel", ...share } };
  const paint = (x, y, frame) => [
    box(frame.left, frame.top, frame.right, frame.bottom, { style: "fill:var(--paper)" }),
    coloured(colourOf(0), heat.map((level, i) => {
      const [row, column] = [Math.floor(i / columns), i % columns];
      return box(x(column / columns), y(row / rows), x((column + 1) / columns), y((row + 1) / rows),
        { opacity: level / 255, "shape-rendering": "crispEdges" }, `up to ${numberText((max_abs * level) / 255)}`);
    })),
  ];
  const shade = (opacity) => [`largest error ${numberText(opacity * max_abs)}`, coloured(colourOf(0), box(0, 1, 28, 13, { opacity }))];
  return figure(chart, (_, width) => [plane(chart, [], width, paint), legendOf([0.1, 0.5, 1].map(shade))]);
}

function layerPictures(layer) {
  if (layer.picture?.heat.length && layer.total.max_abs > 0) return [errorHistogram(layer), heatMap(layer)];
  return [html("p", { class: "note" }, layer.mismatch ?? "This layer has no finite error to draw.")];
}

function effectChart(effects) {
  const { layers, ranked_error: error = effects.error, ranked_samples: samples = effects.samples } = effects;
  const row = ({ node, exclude, module, effect, keep_float }) => barRow(
    (exclude[0] ?? node) + (module ? ` (${module})` : ""), PERCENT, [["error removed", Math.max(effect, 0)]],
    (keep_float ? "keep in float, " : "") + amount(PERCENT, effect), colourOf(keep_float ? 1 : 0));
  const chart = {
    title: "Effect on the outputs",
    note: `The outputs' error over ${samples} ${samples === 1 ? "sample" : "samples"} is ${amount(PERCENT, error)}. Each bar is how much of it goes when only that layer is in float.`,
    x: { label: "relative error removed", units: PERCENT, zero: true },
    wide: true,
  };
  return rowChart(chart, layers.map(row));
}

function diffCharts({ results }) {
  const { diff, culprit } = results.at(-1) ?? {};
  if (!diff?.layers.length) return [];
  const guilty = diff.layers.findIndex((layer) => layer.node === culprit?.node && layer.reference.name === culprit.tensor);
  const nameOf = (layer, i) => `${i + 1}. ${layer.node} (${[layer.type, layer.module].filter(Boolean).join(", ")})`;
  const options = diff.layers.map((layer, i) => (layer.at_fault ? "✕ " : "") + fitted(nameOf(layer, i), 700));
  const first = guilty >= 0 ? guilty : (diff.ranking[0] ?? 0);
  const { card, choose } = chooser("One layer", options, first, (i) => layerPictures(diff.layers[i]));
  const alone = diff.layers.some((layer) => layer.own);
  const layers = diff.layers.map((layer, i) => ({
    name: nameOf(layer, i),
    value: alone ? layer.own?.relative : layer.total.relative,
    line: alone ? layer.total.relative : undefined,
    bad: layer.at_fault || i === guilty,
    flag: i === guilty && `culprit: ${layer.node}`,
  }));
  const chart = {
    title: "Error by layer",
    note: "Choose a column to see that layer below. ✕ marks a layer at fault.",
    across: "layer, in the order of the graph",
    y: { label: "relative error", units: PERCENT, zero: true },
    legend: () => alone
      ? [...shadeLegend(["its own, run alone"])(), ["with all that it inherits", coloured("var(--ink)", curve([[0, 7], [28, 7]]))]]
      : [],
  };
  return [...(diff.effects ? [effectChart(diff.effects)] : []), layerChart(chart, layers, choose), card];
}

function operatorCharts(result, note) {
  const typical = (cost) => ({ ...cost, ns: cost.median_ns ?? cost.mean_ns, share: cost.median_share ?? cost.share });
  const slowestFirst = (costs) => [...costs].sort((a, b) => b.ns - a.ns);
  const operators = result.profile.operators.map(typical);
  const types = slowestFirst(result.profile.types.map(typical));
  const slowest = slowestFirst(operators);
  const layers = operators.map((cost) =>
    ({ name: `${cost.name} (${cost.type})`, value: cost.ns, flag: cost === slowest[0] && `slowest: ${cost.name}` }));
  const row = (label, cost) => barRow(label, TIME, [[cost.ran_on, cost.ns]], `${amount(TIME, cost.ns)}, ${amount(PERCENT, cost.share)}`);
  const time = { label: result.profile.typical_ns ? "median time" : "time in a mean run", units: TIME, zero: true };
  return [
    layerChart({ title: "Time by operator", note, across: "operator, in the order in which they ran", y: time }, layers),
    rowChart({ title: "Time by type", note, x: time }, types.map((cost) => row(cost.type, cost))),
    rowChart({ title: "The slowest operators", note, x: time }, slowest.map((cost) => row(cost.name ?? cost.type, cost))),
  ];
}

function causeChart({ causes }, note) {
  const row = ({ kind, types, baseline_types, added_ns, missed_ns = 0 }) => {
    const cost = added_ns + missed_ns;
    return barRow(`${kind.replaceAll("_", " ").replace("quantized", "quantised")} (${types[0] ?? baseline_types[0]})`, TIME,
      [[cost > 0 ? "costs" : "saves", Math.abs(cost)]], `${cost > 0 ? "costs" : "saves"} ${amount(TIME, Math.abs(cost))}`, colourOf(cost > 0 ? 1 : 0));
  };
  return rowChart({ title: "Causes of the difference", note, wide: true, x: { label: "time in a run, with any gain missed", units: TIME, zero: true } }, causes.map(row));
}

function profileCharts({ results }) {
  const label = labeller(results);
  const causes = results.filter((result) => result.explanation?.causes.length).map((result) => causeChart(result.explanation, label(result)));
  const profiled = results.filter((result) => result.profile);
  const chartsOf = (i) => operatorCharts(profiled[i], label(profiled[i]));
  return [...causes, ...(profiled.length > 1 ? [chooser("Each profile", profiled.map(label), 0, chartsOf).card] : profiled.map((_, i) => chartsOf(i)))];
}
