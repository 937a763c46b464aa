// The attention viewer of attention.html: one large map, and a thumbnail for every layer and head.

const CELL = 36;
const FONT_SIZE = 15;
const FONT = 'system-ui, "Segoe UI", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif';
const UPRIGHT_WIDTH = 700; // the keys are slanted if upright they would need more than this
const SLANT = 50;
const RAMP = [[250, 247, 241], [240, 178, 140], [214, 104, 66], [170, 48, 34], [96, 20, 24]];

function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

function colour(weight) {
  const place = weight * (RAMP.length - 1);
  const index = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[index].map((low, c) => Math.round(low + (RAMP[index + 1][c] - low) * (place - index)))})`;
}

function meanOf(heads) {
  return heads[0].map((row, r) => row.map((_, c) => sum(heads.map((head) => head[r][c])) / heads.length));
}

// Idle heads rest on one key, such as EOS, in every row. So only what a row gives a key beyond the usual counts.
function sharpestLayer(layers) {
  const focus = layers.map(([mean]) => {
    const usual = mean[0].map((_, c) => sum(mean.map((row) => row[c])) / mean.length);
    return sum(mean.map((row) => Math.max(...row.map((weight, c) => weight - usual[c]))));
  });
  return focus.indexOf(Math.max(...focus));
}

function widest(labels) {
  const context = html("canvas").getContext("2d");
  context.font = `${FONT_SIZE}px ${FONT}`;
  return Math.max(...labels.map((label) => context.measureText(label).width));
}

// Styled by attributes alone, so that a saved copy looks the same anywhere.
function drawMap(queries, keys, weights, title) {
  const keyWidth = widest(keys);
  const slanted = keyWidth > Math.max(CELL, UPRIGHT_WIDTH / keys.length) - 6;
  const cell = slanted ? CELL : Math.max(CELL, Math.ceil(keyWidth) + 6);
  const left = Math.ceil(widest(queries)) + 16;
  const top = slanted ? Math.ceil(keyWidth * Math.sin((SLANT * Math.PI) / 180)) + 24 : 30;
  const width = left + keys.length * cell + (slanted ? 40 : 4);
  const height = top + queries.length * CELL + 2;
  const map = svg("svg", {
    viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": title,
    "font-family": FONT, "font-size": FONT_SIZE, fill: "#22201d",
  });
  keys.forEach((key, c) => {
    const transform = `translate(${left + (c + 0.5) * cell} ${top - 9}) rotate(${slanted ? -SLANT : 0})`;
    map.append(svg("text", { class: "key", transform, "text-anchor": slanted ? "start" : "middle" }, key));
  });
  queries.forEach((query, r) => {
    const y = top + r * CELL;
    map.append(svg("text", { class: "query", x: left - 9, y: y + CELL / 2 + 5, "text-anchor": "end" }, query));
    weights[r].forEach((weight, c) => {
      const x = left + c * cell;
      const box = { x: x + 1, y: y + 1, width: cell - 2, height: CELL - 2, rx: 3, fill: colour(weight) };
      map.append(svg("rect", box, svg("title", {}, `${query} → ${keys[c]}: ${(100 * weight).toFixed(1)}%`)));
      if (weight < 0.1) return;
      map.append(svg("text", {
        x: x + cell / 2, y: y + CELL / 2 + 4, "text-anchor": "middle", "font-size": 11,
        fill: weight > 0.45 ? "#fff" : "#5c2a1c", "pointer-events": "none",
      }, Math.round(100 * weight)));
    });
  });
  return map;
}

function drawThumbnail(weights) {
  const canvas = html("canvas", { width: weights[0].length, height: weights.length });
  const context = canvas.getContext("2d");
  weights.forEach((row, r) => row.forEach((weight, c) => {
    context.fillStyle = colour(weight);
    context.fillRect(c, r, 1, 1);
  }));
  return canvas;
}

function save(map, name) {
  const file = new Blob([new XMLSerializer().serializeToString(map)], { type: "image/svg+xml" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
}

// `maps` holds, for each kind, {queries, keys, weights[layer][head][query][key]}.
function showAttention(maps) {
  const find = (selector) => document.querySelector(`#attention-viewer ${selector}`);
  const tabs = [...find(".tabs").children];
  const [layerChoice, headChoice, grid] = ["[name=layer]", "[name=head]", ".heads"].map(find);

  function showKind(tab) {
    const { queries, keys, weights } = maps[tab.dataset.kind];
    const layers = weights.map((heads) => [meanOf(heads), ...heads]);
    const headNames = layers[0].map((_, head) => (head ? String(head) : "mean"));

    function show(layer, head) {
      const name = `layer ${layer + 1}, ${head ? `head ${head}` : "mean of heads"}`;
      const map = drawMap(queries, keys, layers[layer][head], `${tab.textContent}, ${name}`);
      find(".map").replaceChildren(map);
      find(".save").onclick = () => save(map, `${tab.dataset.kind}-layer-${layer + 1}-head-${headNames[head]}.svg`);
      [layerChoice.selectedIndex, headChoice.selectedIndex] = [layer, head];
      grid.querySelectorAll("button").forEach((button, index) => {
        button.ariaPressed = index === layer * headNames.length + head;
      });
    }

    for (const other of tabs) other.ariaPressed = other === tab;
    find(".about").textContent = tab.dataset.about;
    layerChoice.replaceChildren(...layers.map((_, layer) => new Option(layer + 1)));
    headChoice.replaceChildren(...headNames.map((name) => new Option(name)));
    layerChoice.onchange = headChoice.onchange = () => show(layerChoice.selectedIndex, headChoice.selectedIndex);
    grid.style.setProperty("--heads", headNames.length);
    grid.replaceChildren(html("span", {}, "head"), ...headNames.map((name) => html("span", {}, name)));
    layers.forEach((heads, layer) => grid.append(
      html("span", {}, `layer ${layer + 1}`),
      ...heads.map((matrix, head) => html(
        "button",
        { title: `Layer ${layer + 1}, head ${headNames[head]}`, onclick: () => show(layer, head) },
        drawThumbnail(matrix),
      )),
    ));
    show(tab.dataset.kind === "cross" ? sharpestLayer(layers) : 0, 0);
  }

  find(".scale i").style.background = `linear-gradient(90deg, ${RAMP.map((stop) => `rgb(${stop})`)})`;
  for (const tab of tabs) {
    tab.hidden = !(tab.dataset.kind in maps);
    tab.onclick = () => showKind(tab);
  }
  showKind(tabs[0]);
}
