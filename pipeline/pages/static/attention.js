// The viewer of attention.html: one large map, and a thumbnail for every layer and head.

const inViewer = (selector) => document.querySelector(`#attention-viewer ${selector}`);
const tabs = [...inViewer(".tabs").children];
// For each kind, {queries, keys, continuing, weights[layer][head][query][key]}; and what the reader has chosen.
const viewer = { maps: null, kind: "cross", layer: null, head: 0 };

const sum = (values) => values.reduce((total, value) => total + value, 0);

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

function wordsFor(kind) {
  const [source, written, read] = [t("Source token"), t("Token being written"), t("Token that the decoder reads")];
  return {
    cross: [written, source, t("Each row is a token being written, and shows which source tokens the decoder looked at. It is the nearest thing to a word alignment.")],
    encoder: [source, source, t("Each row is a source token, and shows which source tokens it gathers from.")],
    decoder: [read, read, t("Each row is a token that the decoder reads. It can look only at itself and at those before it.")],
  }[kind];
}

function showAttention(maps = viewer.maps) {
  if (!(viewer.maps = maps)) return;
  const { kind } = viewer;
  const layers = maps[kind].weights.map((heads) => [meanOf(heads), ...heads]);
  const headNames = layers[0].map((_, head) => (head ? String(head) : t("mean")));
  const nameOf = (layer, head) => (head ? t("Layer {layer}, head {head}", { layer: layer + 1, head }) : t("Layer {layer}, mean of the heads", { layer: layer + 1 }));
  const [rows, columns, about] = wordsFor(kind);
  const [layerChoice, headChoice, zoom, grid] = ["[name=layer]", "[name=head]", "[name=zoom]", ".heads"].map(inViewer);

  function show(layer, head) {
    const drawn = () => drawMap(maps[kind], layers[layer][head]);
    const caption = `${inViewer(`[data-kind=${kind}]`).textContent} · ${nameOf(layer, head)}`;
    const draw = () => inViewer(".map").replaceChildren(...mapForScreen(drawn(), zoom.valueAsNumber));
    draw();
    zoom.oninput = draw;
    inViewer(".map").ariaLabel = caption;
    inViewer(".scale span").textContent = t("{share} of a row", { share: fullLabel(fullWeight(layers[layer][head])) });
    inViewer(".save").onclick = () => {
      const figure = new XMLSerializer().serializeToString(mapAsFigure(drawn(), { caption, rows, columns }));
      download(new Blob([figure], { type: "image/svg+xml" }), `${kind}-layer-${layer + 1}-head-${head || "mean"}.svg`);
    };
    [layerChoice.selectedIndex, headChoice.selectedIndex] = [layer, head];
    grid.querySelectorAll("button").forEach((button, index) => {
      button.ariaPressed = index === layer * headNames.length + head;
    });
  }

  function choose(layer, head) {
    Object.assign(viewer, { layer, head });
    show(layer, head);
  }

  for (const tab of tabs) Object.assign(tab, { hidden: !(tab.dataset.kind in maps), ariaPressed: tab.dataset.kind === kind });
  inViewer(".about").textContent = `${about} ${t("A dot before a piece joins it to the one before.")}`;
  layerChoice.replaceChildren(...layers.map((_, layer) => new Option(layer + 1)));
  headChoice.replaceChildren(...headNames.map((name) => new Option(name)));
  layerChoice.onchange = headChoice.onchange = () => choose(layerChoice.selectedIndex, headChoice.selectedIndex);
  grid.style.setProperty("--heads", headNames.length);
  grid.replaceChildren(html("span"), ...headNames.map((name) => html("span", {}, name)));
  layers.forEach((heads, layer) => grid.append(
    html("span", {}, t("Layer {layer}", { layer: layer + 1 })),
    // The two lists do the same by keyboard, with far fewer stops.
    ...heads.map((matrix, head) => html("button", { title: nameOf(layer, head), tabIndex: -1, onclick: () => choose(layer, head) }, drawThumbnail(matrix))),
  ));
  const layer = viewer.layer ?? (kind === "cross" ? sharpestLayer(layers) : 0);
  show(Math.min(layer, layers.length - 1), Math.min(viewer.head, headNames.length - 1));
}

for (const tab of tabs) {
  tab.onclick = () => {
    viewer.kind = tab.dataset.kind;
    showAttention();
  };
}
onLanguage.push(() => showAttention());
