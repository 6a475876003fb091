// Each section holds one result document. Its words and tables are already there.

const CHARTS = {
  bench: benchCharts,
  compare: compareCharts,
  diff: diffCharts,
  eval: evalCharts,
  generate: generateCharts,
  profile: profileCharts,
  score: evalCharts,
  stress: stressCharts,
  suite: suiteCharts,
  tune: tuneCharts,
};

for (const table of document.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 1) makeSortable(table);
  if (rows > 20) addFilter(table);
}

for (const section of document.querySelectorAll("section")) {
  const place = section.querySelector(".charts");
  try {
    const result = JSON.parse(section.querySelector("script").textContent);
    filled(place, {}, CHARTS[result.command]?.(result) ?? []);
  } catch (error) {
    place.append(html("p", { class: "warning" }, "The charts could not be drawn from this result."));
    reportError(error);
  }
}

// A link opens its section. It is not followed, since in a notebook's frame it would lead to the notebook's address.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.querySelector("details").open = true;
    section.scrollIntoView();
  });
}
