// Drawing one attention map: as parts for the screen, and as a whole figure to save.

const FONT = 'system-ui, "Segoe UI", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif';
const FONT_SIZE = 14;
const [LARGE_CELL, SMALL_CELL, FEW_TOKENS] = [34, 21, 20];
const LONGEST_LABEL = 16;
const JOINER = "‧";
const PRINT = { paper: "#fff", ink: "#22201d", red: "#ad3320" };

function widest(labels) {
  const context = html("canvas").getContext("2d");
  context.font = `${FONT_SIZE}px ${FONT}`;
  return Math.ceil(Math.max(...labels.map((label) => context.measureText(label).width)));
}

// A piece that goes on with the word before it must not read as a word.
function labelsOf(tokens, continuing) {
  return tokens.map((token, index) => {
    const shown = [...token].length > LONGEST_LABEL ? `${[...token].slice(0, LONGEST_LABEL - 1).join("")}…` : token;
    return continuing.includes(index) ? JOINER + shown : shown;
  });
}

// The darkest colour suits a typical row. Fitted to the largest weight, a long sentence's map would be blank.
function fullWeight(weights) {
  const peaks = weights.map((row) => Math.max(...row)).sort((a, b) => a - b);
  return Math.max(0.05, Math.ceil(20 * peaks[Math.floor(0.75 * (peaks.length - 1))]) / 20);
}

const fullLabel = (full) => `${full < 1 ? "≥ " : ""}${Math.round(100 * full)}%`;

// Across if it fits. Otherwise Chinese is written downwards, and anything else is turned.
function keyPlacing(key, x, y, room) {
  if (widest([key]) < room - 2) return { x, y, "text-anchor": "middle" };
  if (/^\p{Script=Han}+$/u.test(key)) return { x, y: y + 2, "text-anchor": "end", "writing-mode": "tb" };
  return { transform: `translate(${x + 5} ${y}) rotate(-90)` };
}

function drawMap(map, weights) {
  const [queries, keys] = ["queries", "keys"].map((side) => labelsOf(map[side], map.continuing[side]));
  const cell = Math.max(queries.length, keys.length) > FEW_TOKENS ? SMALL_CELL : LARGE_CELL;
  const [left, top, full] = [widest(queries) + 12, Math.max(widest(keys), FONT_SIZE) + 12, fullWeight(weights)];
  const [keyLabels, queryLabels, cells] = [0, 1, 2].map(() => svg("g", { "font-family": FONT, "font-size": FONT_SIZE }));
  keys.forEach((key, c) => {
    keyLabels.append(svg("text", { class: "key", ...keyPlacing(key, (c + 0.5) * cell, top - 7, cell) }, key));
  });
  queries.forEach((query, r) => {
    const middle = (r + 0.5) * cell;
    queryLabels.append(svg("text", { class: "query", x: left - 7, y: middle + 5, "text-anchor": "end" }, query));
    weights[r].forEach((weight, c) => {
      const strength = 0.04 + 0.96 * Math.min(1, weight / full);
      const box = { x: c * cell, y: r * cell, width: cell - 1, height: cell - 1, rx: 2 };
      const title = svg("title", {}, `${query} → ${keys[c]}: ${(100 * weight).toFixed(1)}%`);
      cells.append(svg("rect", { ...box, fill: "currentColor", "fill-opacity": strength.toFixed(2) }, title));
      if (weight < 0.1) return;
      const place = { x: (c + 0.5) * cell - 0.5, y: middle + 3.5, "text-anchor": "middle", "pointer-events": "none" };
      const contrast = strength > 0.62 ? { class: "strong", fill: PRINT.paper } : {};
      cells.append(svg("text", { ...place, ...contrast, "font-size": 11 }, Math.round(100 * weight)));
    });
  });
  return { left, top, width: keys.length * cell, height: queries.length * cell, full, keyLabels, queryLabels, cells };
}

// A corner, the keys, the queries and the cells, for a grid of two by two.
function mapForScreen({ left, top, width, height, keyLabels, queryLabels, cells }, zoom) {
  const parts = [[left, top], [width, top, keyLabels], [left, height, queryLabels], [width, height, cells]];
  return parts.map(([w, h, ...content]) => svg("svg", { viewBox: `0 0 ${w} ${h}`, width: w * zoom, height: h * zoom }, ...content));
}

// Styled by attributes alone, so that it looks the same in any program.
function mapAsFigure({ left, top, width, height, full, keyLabels, queryLabels, cells }, { caption, rows, columns }) {
  const [x, y, barWidth] = [left + 36, top + 40, 120];
  const notes = [caption, t("Each row sums to 100%."), t("A dot before a piece joins it to the one before.")]
    .slice(0, (keyLabels.textContent + queryLabels.textContent).includes(JOINER) ? 3 : 2);
  const [right, bottom] = [Math.max(x + width, x + barWidth + 70, widest(notes) + 16) + 16, y + height + 26];
  const moved = (part, dx, dy) => svg("g", { transform: `translate(${dx} ${dy})` }, part);
  const axis = { "text-anchor": "middle", "font-weight": 600 };
  const stops = [0.04, 1].map((opacity, offset) => svg("stop", { offset, "stop-color": PRINT.red, "stop-opacity": opacity }));
  const size = { width: right, height: bottom + 22 * notes.length + 22 };
  return svg(
    "svg",
    { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": FONT, "font-size": FONT_SIZE, fill: PRINT.ink, color: PRINT.red },
    svg("title", {}, caption),
    svg("rect", { ...size, fill: PRINT.paper }),
    svg("text", { ...axis, x: x + width / 2, y: 28 }, columns),
    svg("text", { ...axis, transform: `translate(26 ${y + height / 2}) rotate(-90)` }, rows),
    moved(keyLabels, x, y - top), moved(queryLabels, x - left, y), moved(cells, x, y),
    svg("linearGradient", { id: "scale" }, ...stops),
    svg("text", { x, y: bottom }, "0"),
    svg("rect", { x: x + 14, y: bottom - 10, width: barWidth, height: 10, fill: "url(#scale)" }),
    svg("text", { x: x + barWidth + 20, y: bottom }, fullLabel(full)),
    ...notes.map((note, line) => svg("text", { x: 16, y: bottom + 28 + 22 * line }, note)),
  );
}

function drawThumbnail(weights) {
  const canvas = html("canvas", { width: weights[0].length, height: weights.length });
  const [context, full] = [canvas.getContext("2d"), fullWeight(weights)];
  weights.forEach((row, r) => row.forEach((weight, c) => {
    context.fillStyle = `rgb(214 88 58 / ${Math.min(1, weight / full)})`;
    context.fillRect(c, r, 1, 1);
  }));
  return canvas;
}
