// Files that are chosen or dropped. Each comes back translated, with the passages to check first.

const MOST_REVIEWED = 10;

function reviewOf(passages) {
  const heads = [words("Where"), words("Source"), words("Translation")].map((head) => html("th", {}, head));
  const rows = passages.map(({ place, source, text }) => html("tr", {}, ...[place, source, text].map((cell) => html("td", {}, cell))));
  const table = html("table", { className: "stacked sentences" }, html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...rows));
  labelCells(table);
  return html("details", {}, html("summary", {}, words("Passages to check first")), table);
}

async function translateFile(file, card = byId("files").appendChild(html("div", { className: "card" }))) {
  const show = (...parts) => card.replaceChildren(html("div", { className: "toolbar" }, html("b", {}, file.name), ...parts));
  const pending = new AbortController();
  show(words("Translating…"), html("button", { onclick: () => (pending.abort(), card.remove()) }, words("Cancel")));
  const body = new FormData();
  const fields = { file, ...languages(), glossary: JSON.stringify(glossary()) };
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  try {
    const answer = await ask("page/file", { method: "POST", body, signal: pending.signal });
    // Fetched at once, so that it is still there if the server restarts.
    const content = await ask(answer.path, { signal: pending.signal }, (response) => response.blob());
    const save = () => download(content, file.name.replace(/(\.[^.]+)?$/, `.${answer.target}$1`));
    show(html("button", { onclick: save }, words("Download")));
    const doubtful = answer.review.filter(isUnsure).slice(0, MOST_REVIEWED);
    if (doubtful.length) card.append(reviewOf(doubtful));
    save();
  } catch (error) {
    if (pending.signal.aborted) return;
    if (!(error instanceof Problem)) throw error;
    const retry = html("button", { onclick: () => translateFile(file, card), hidden: !error.mayPass }, words("Try again"));
    show(html("span", { role: "alert" }, ...error.parts), retry);
  }
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

byId("choose-file").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  for (const file of target.files) translateFile(file);
  target.value = "";
};
document.ondragover = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  for (const file of event.dataTransfer.files) translateFile(file);
};
