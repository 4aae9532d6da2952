// Draws each canvas of a report from the chart described in its data-chart attribute.

/**
 * @typedef {"bytes" | "ns" | "GB/s" | ""} Unit
 * @typedef {{name: string, points: [number, number][]}} Series
 * @typedef {{title: string, unit: Unit, logarithmic: boolean}} Scale
 * @typedef {{x: Scale, y: Scale, labels: string[], stacked: boolean, series: Series[],
 *            marks: {at: number, text: string}[]}} Description
 */

const colours = ["#2563c9", "#e07b12", "#1d9a6c", "#c0392b", "#7d4fc2", "#7a8699", "#c2489b", "#0e9bb5"];

/** @type {(value: number, unit: Unit) => string} */
function readable(value, unit) {
  const [base, names] = {
    bytes: [1024, ["B", "KiB", "MiB", "GiB"]],
    ns: [1000, ["ns", "µs", "ms", "s"]],
  }[unit] ?? [Infinity, [unit]];
  let step = 0;
  for (; value >= base && step + 1 < names.length; ++step) value /= base;
  return `${Number(value.toPrecision(3))} ${names[step]}`;
}

/** @type {(scale: Scale) => object} */
function valueAxis({ title, unit, logarithmic }) {
  const axis = {
    type: logarithmic ? "logarithmic" : "linear",
    beginAtZero: !logarithmic,
    title: { display: title !== "", text: title },
    ticks: { callback: (value) => readable(value, unit), maxRotation: 0 },
  };
  if (!logarithmic) return axis;
  const base = unit === "bytes" ? 2 : 10;
  const power = (value) => Math.log(value) / Math.log(base);
  axis.afterDataLimits = (scale) => {
    scale.min = base ** Math.floor(power(scale.min) - 0.01);
    scale.max = base ** Math.ceil(power(scale.max) + 0.01);
  };
  axis.afterBuildTicks = (scale) => {
    const [first, last] = [Math.round(power(scale.min)), Math.round(power(scale.max))];
    const stride = Math.ceil((last - first) / 8) || 1;
    scale.ticks = [];
    for (let each = Math.ceil(first / stride) * stride; each <= last; each += stride) {
      scale.ticks.push({ value: base ** each });
    }
  };
  return axis;
}

/** @type {(marks: Description["marks"]) => object} */
function markPlugin(marks) {
  const afterDraw = ({ ctx, chartArea, scales }) => {
    ctx.save();
    ctx.setLineDash([4, 4]);
    ctx.strokeStyle = ctx.fillStyle = "#1c2430";
    marks.forEach(({ at, text }, index) => {
      const x = scales.x.getPixelForValue(at);
      ctx.beginPath();
      ctx.moveTo(x, chartArea.top);
      ctx.lineTo(x, chartArea.bottom);
      ctx.stroke();
      const onRight = x > (chartArea.left + chartArea.right) / 2;
      ctx.textAlign = onRight ? "right" : "left";
      ctx.fillText(text, x + (onRight ? -5 : 5), chartArea.bottom - 10 - 15 * index);
    });
    ctx.restore();
  };
  return { afterDraw };
}

/** @type {(canvas: HTMLCanvasElement, chart: Description) => void} */
function draw(canvas, { x, y, labels, stacked, series, marks }) {
  const hasBars = labels.length > 0;
  const datasets = series.map(({ name, points }, index) => ({
    label: name,
    data: points.map(([across, up]) => (hasBars ? { x: up, y: labels[across] } : { x: across, y: up })),
    backgroundColor: colours[index % colours.length],
    borderColor: colours[index % colours.length],
    borderWidth: hasBars ? 0 : 2,
    maxBarThickness: 34,
    // Series often coincide, and so differ in shape too.
    pointStyle: ["circle", "cross", "crossRot", "rect"][index % 4],
    pointRadius: points.length > 30 ? 1 : [3, 8, 8, 5][index % 4],
    showLine: true,
  }));
  const label = ({ dataset, parsed }) =>
    hasBars
      ? `${dataset.label}: ${readable(parsed.x, y.unit)}`
      : `${dataset.label}: ${readable(parsed.y, y.unit)} at ${readable(parsed.x, x.unit)}`;
  new Chart(canvas, {
    type: hasBars ? "bar" : "scatter",
    data: { labels, datasets },
    plugins: [markPlugin(marks)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: hasBars ? "y" : "x",
      scales: hasBars
        ? { x: { ...valueAxis(y), stacked }, y: { stacked } }
        : { x: valueAxis(x), y: valueAxis(y) },
      plugins: { legend: { labels: { boxWidth: 12 } }, tooltip: { callbacks: { label } } },
    },
  });
  canvas.dataset.drawn = "yes";
}

for (const canvas of document.querySelectorAll("canvas")) draw(canvas, JSON.parse(canvas.dataset.chart));
