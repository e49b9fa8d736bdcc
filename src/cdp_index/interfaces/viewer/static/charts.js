// Draws the metrics page's charts with Chart.js, from what charts.py puts in `data-chart`.

const BADGE_RADIUS = 9;
const BADGE_ROWS = 3;
const MOST_DOTS = 60;
const figures = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 8 });

// A canvas cannot read light-dark(), so an element resolves it.
function colour(canvas, name) {
  canvas.style.color = `var(--${name})`;
  return getComputedStyle(canvas).color;
}

// A rule on each decision's day. Numbers that would overlap move up a row, never sideways.
function rules(ink, paper) {
  return {
    id: "rules",
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea } = chart;
      const rowEnds = Array(BADGE_ROWS).fill(-Infinity);
      ctx.save();
      Object.assign(ctx, { strokeStyle: ink, textAlign: "center", font: "600 11px sans-serif" });
      ctx.setLineDash([3, 4]);
      chart.getDatasetMeta(1).data.forEach(({ x }, n) => {
        ctx.beginPath();
        ctx.moveTo(x, chartArea.top);
        ctx.lineTo(x, chartArea.bottom);
        ctx.stroke();
        const row = rowEnds.findIndex((end) => x - end >= 2 * BADGE_RADIUS);
        if (row < 0) return;
        rowEnds[row] = x;
        const y = chartArea.top - (2 * row + 1) * BADGE_RADIUS;
        ctx.beginPath();
        ctx.arc(x, y, BADGE_RADIUS, 0, 2 * Math.PI);
        ctx.fillStyle = ink;
        ctx.fill();
        ctx.fillStyle = paper;
        ctx.fillText(n + 1, x, y + 4);
      });
      ctx.restore();
    },
  };
}

function line(values, ink) {
  const isAlone = (n) => values[n - 1]?.y == null && values[n + 1]?.y == null;
  const isPartial = ({ p0DataIndex: a, p1DataIndex: b }) => values[a].isPartial || values[b].isPartial;
  return {
    data: values,
    borderColor: ink,
    backgroundColor: ink,
    borderWidth: 2,
    borderJoinStyle: "round",
    clip: false,
    pointRadius: ({ dataIndex }) => (values.length <= MOST_DOTS || isAlone(dataIndex) ? 2 : 0),
    pointHoverRadius: 5,
    segment: { borderDash: (segment) => (isPartial(segment) ? [4, 4] : undefined) },
  };
}

function scales({ values, fromZero, suffix }, soft, faint) {
  return {
    x: {
      type: "time",
      time: { minUnit: "day", displayFormats: { day: "d MMM", month: "MMM yyyy" } },
      offset: values.length === 1,
      grid: { drawOnChartArea: false, tickColor: soft, tickLength: 5 },
      border: { color: faint },
      ticks: { color: soft, padding: 4, maxRotation: 0, autoSkipPadding: 32 },
    },
    y: {
      beginAtZero: fromZero,
      grid: { color: faint },
      border: { display: false },
      ticks: {
        color: soft,
        maxTicksLimit: 7,
        precision: values.every(({ y }) => Number.isInteger(y ?? 0)) ? 0 : undefined,
        callback: (value) => figures.format(value) + suffix,
      },
    },
    decisions: { axis: "y", display: false, min: 0, max: 1 },
  };
}

function draw(canvas) {
  const drawing = JSON.parse(canvas.dataset.chart);
  const [accent, decision, card, soft, faint] = ["accent", "decision", "card", "soft", "line"].map(
    (name) => colour(canvas, name),
  );
  // Decisions are unseen points, so that the pointer finds them as it finds values.
  const marks = { data: drawing.decisions, yAxisID: "decisions", showLine: false, radius: 0, hoverRadius: 0 };
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: "line",
    data: { datasets: [line(drawing.values, accent), marks] },
    plugins: [rules(decision, card)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: {
        padding: { top: 2 * BADGE_RADIUS * Math.min(drawing.decisions.length, BADGE_ROWS), right: 12 },
      },
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: scales(drawing, soft, faint),
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          position: "nearest",
          padding: 10,
          callbacks: { title: ([first]) => first.raw.when, label: ({ raw }) => raw.lines },
        },
      },
    },
  });
}

const drawAll = () => document.querySelectorAll("canvas[data-chart]").forEach(draw);
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
drawAll();
