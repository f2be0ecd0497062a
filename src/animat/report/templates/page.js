const queryOne = (selector) => document.querySelector(selector);
const queryAll = (selector) => [...document.querySelectorAll(selector)];
const PLOTLY_CONFIG = {
  responsive: true, displaylogo: false, modeBarButtons: [["resetScale2d", "toImage"]],
};
const HIGHLIGHT_COLOR = "#2b2d33";

const figures = new Map(queryAll(".plot").map((plot) => [plot, JSON.parse(plot.textContent)]));
const drawPlot = (plot, { data, layout } = figures.get(plot)) =>
  Plotly.react(plot, data, layout, PLOTLY_CONFIG);

// Connects the sliders, the front plot and the commands. The argument is from policy_selector.py.
function initPolicySelector(selectorData) {
  const { hasSinglePolicy, isExact, shellPrefix, pythonPrefix, objectives, points } = selectorData;
  const frontPlot = queryOne("#front");
  const objectiveSelect = queryOne("select");
  const sliders = queryAll("input[type=range]");

  // A slider's value 0 means no limit, for which getLimit returns undefined.
  const getLimit = (axis) => objectives[axis].limits[sliders[axis].value - 1];
  const getLimitedAxes = () => [...sliders.keys()].filter(getLimit);
  // JSON encodes an infinite interval bound as null.
  const isAtLeast = (value, limit) => value !== null && value >= limit;
  const isFeasible = (index) => !points[index].isOpenLoop && getLimitedAxes().every(
    (axis) => isAtLeast(points[index].lowerBounds[axis], +getLimit(axis).text),
  );
  const getFeasibleIndices = () => [...points.keys()].filter(isFeasible);

  // Returns the indices of the feasible points that maximize the selected objective.
  function findOptimalIndices() {
    const getScore = (index) => points[index].returns[objectiveSelect.selectedIndex];
    const feasibleIndices = getFeasibleIndices();
    const maxScore = Math.max(...feasibleIndices.map(getScore));
    return feasibleIndices.filter((index) => isAtLeast(getScore(index), maxScore));
  }

  // Returns the command-line options and the Python call for the point at selectedIndex.
  function formatSelection(selectedIndex) {
    if (hasSinglePolicy) return ["", "policy()"];
    // A preference identifies a point only if that point is the unique optimum. With uncertain
    // returns, the library tests the limits jointly over all points, and may select another.
    const isUniqueOptimum = frontPlot && String(findOptimalIndices()) === String(selectedIndex);
    const limitedAxes = getLimitedAxes();
    if (!isUniqueOptimum || (!isExact && limitedAxes.length)) {
      return [` --point ${selectedIndex}`, `front()[${selectedIndex}].policy()`];
    }
    const limitOptions = limitedAxes.map((axis) => ` --at-least ${getLimit(axis).shellArgument}`);
    const limitItems = limitedAxes.map(
      (axis) => `${objectives[axis].pythonLiteral}: ${getLimit(axis).text}`,
    );
    const objective = objectives[objectiveSelect.selectedIndex];
    const maximizeArgument = `maximize=${objective.pythonLiteral}`;
    const call = limitItems.length
      ? `policy(\n    ${maximizeArgument}, at_least={${limitItems.join(", ")}}\n)`
      : `policy(${maximizeArgument})`;
    return [` --maximize ${objective.shellArgument}${limitOptions.join("")}`, call];
  }

  function makeLimitLine(axis) {
    const [limitAxis, otherAxis] = axis ? "yx" : "xy";
    const limit = +getLimit(axis).text;
    return {
      type: "line", layer: "below",
      line: { color: sliders[axis].style.color, width: 2, dash: "dash" },
      [`${limitAxis}0`]: limit, [`${limitAxis}1`]: limit,
      [`${otherAxis}0`]: 0, [`${otherAxis}1`]: 1, [`${otherAxis}ref`]: "paper",
    };
  }

  function drawFront(selectedIndex) {
    const { data: [baseTrace], layout } = structuredClone(figures.get(frontPlot));
    const isParallel = baseTrace.mode === "lines";
    const filterTrace = (predicate) => ({
      ...baseTrace,
      y: baseTrace.y.map((y, vertex) => (predicate(baseTrace.customdata[vertex]) ? y : null)),
    });
    const infeasibleTrace = {
      ...filterTrace((index) => !isFeasible(index)), opacity: 0.3,
      line: { color: "#aaa", width: 1 }, marker: { color: "#888", size: 10 },
    };
    const selectedTrace = {
      ...filterTrace((index) => index === selectedIndex), opacity: 1, hoverinfo: "skip",
      mode: isParallel ? "lines+markers" : "markers", line: { color: HIGHLIGHT_COLOR, width: 4 },
      marker: isParallel
        ? { color: HIGHLIGHT_COLOR, size: 11 }
        : { color: HIGHLIGHT_COLOR, size: 24, symbol: "circle-open", line: { width: 2 } },
    };
    layout.shapes = getLimitedAxes().filter((axis) => !isParallel && axis < 2).map(makeLimitLine);
    // A transparent trace of all points keeps the axis ranges constant when the limits change.
    const rangeTrace = { ...baseTrace, opacity: 0, hoverinfo: "skip", marker: { size: 30 } };
    const data = [rangeTrace, infeasibleTrace, filterTrace(isFeasible), selectedTrace];
    drawPlot(frontPlot, { data, layout });
  }

  function updateLimitLabels() {
    queryAll("output").forEach((output, axis) => {
      output.value = getLimit(axis) ? `at least ${getLimit(axis).text}` : "no limit";
    });
    const feasibleCount = getFeasibleIndices().length;
    queryOne("#feasible-count").textContent = feasibleCount
      ? `Policies that meet the limits: ${feasibleCount} of ${points.length}.`
      : "No known policy meets these limits.";
  }

  function updateDistributions(point) {
    for (const chart of queryAll(".distributions figure")) {
      const plot = chart.querySelector(".plot");
      const [distributionTrace, fifthPercentileTrace] = figures.get(plot).data;
      // The 0th, 5th, ..., 100th percentiles.
      const percentiles = point.percentiles[chart.querySelector("h3").textContent];
      distributionTrace.x = percentiles;
      fifthPercentileTrace.x = [percentiles[1]];
      chart.querySelector("p").textContent = `5th percentile ${+percentiles[1].toPrecision(4)}, `
        + `median ${+percentiles[10].toPrecision(4)}, of ${point.episodeCount} episodes`;
      if (plot.data) drawPlot(plot);
    }
  }

  // selectedIndex is undefined if no point is feasible.
  function selectPoint(selectedIndex) {
    if (frontPlot) {
      updateLimitLabels();
      drawFront(selectedIndex);
    }
    for (const element of queryAll(".selection")) {
      element.style.visibility = selectedIndex === undefined ? "hidden" : "";
    }
    if (selectedIndex === undefined) return;
    const point = points[selectedIndex];
    const [options, call] = formatSelection(selectedIndex);
    queryOne("#episodes").textContent =
      `From ${point.episodeCount} episodes.${point.isOpenLoop ? " This policy is open-loop." : ""}`;
    queryOne("#shell").textContent = shellPrefix + options;
    queryOne("#python").textContent = pythonPrefix + call;
    queryAll(".returns dd").forEach((cell, axis) => {
      cell.textContent = point.formattedReturns[axis];
    });
    updateDistributions(point);
  }

  // Ties are broken by the sum of the returns, which selects a nondominated point.
  const sumReturns = (index) => points[index].returns.reduce((sum, value) => sum + value);
  const selectOptimalPoint = () => selectPoint(
    frontPlot ? findOptimalIndices().sort((a, b) => sumReturns(b) - sumReturns(a))[0] : 0,
  );
  selectOptimalPoint();
  queryOne("form")?.addEventListener("input", selectOptimalPoint);
  frontPlot?.on("plotly_click", ({ points: [{ customdata: clickedIndex }] }) => {
    sliders.forEach((slider, axis) => {
      const lowerBound = points[clickedIndex].lowerBounds[axis];
      const satisfied = objectives[axis].limits.filter(({ text }) => isAtLeast(lowerBound, +text));
      slider.value = axis === objectiveSelect.selectedIndex ? 0 : satisfied.length;
    });
    selectPoint(clickedIndex);
  });
}

// Yields to the event loop between charts, so that the page stays responsive while they render.
(async () => {
  const selectorElement = queryOne("#selector-data");
  if (selectorElement) initPolicySelector(JSON.parse(selectorElement.textContent));
  requestAnimationFrame(() => (document.body.dataset.opened = performance.now()));
  for (const plot of figures.keys()) {
    await new Promise((resolve) => setTimeout(resolve));
    if (!plot.data) await drawPlot(plot);
  }
  document.body.dataset.drawn = performance.now();
})();
