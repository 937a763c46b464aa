// What the reader has typed, and its direction. It outlives a reload, and whatever replaces it can be taken back.

const MOST_EARLIER = 20;
const input = byId("source");
// `typed` is false for a text that Swap put there, and `earlier` has the typed ones that were replaced, newest first.
const draft = { text: input.value, direction: pageData.directions[0], typed: true, earlier: [], ...recall("sessionStorage", "draft") };

const languages = () => Object.fromEntries(["source", "target"].map((side, n) => [side, draft.direction.split("2")[n]]));
const reversed = (direction) => direction.split("2").reverse().join("2");
const languageName = (code) => (code === "zh" ? t("Chinese") : t("English"));

function changeDraft(changes) {
  remember("sessionStorage", "draft", Object.assign(draft, changes));
  if (input.value !== draft.text) input.value = draft.text;
  const { source, target } = languages();
  [input.lang, byId("translation").lang] = [source, target];
  input.placeholder = source === "zh" ? t("Type Chinese here") : t("Type English here");
  input.labels[0].textContent = languageName(source);
  byId("target-name").textContent = languageName(target);
  byId("earlier").hidden = !draft.earlier.length;
  byId("earlier").lastElementChild.replaceChildren(...draft.earlier.map((entry) => html(
    "button", { onclick: () => { putBack(entry); input.focus(); } }, entry.text.slice(0, 200),
  )));
}

function replaceText(text, direction, typed) {
  const kept = draft.typed && draft.text.trim() ? [{ text: draft.text, direction: draft.direction }] : [];
  const earlier = [...kept, ...draft.earlier.filter((entry) => entry.text !== kept[0]?.text)];
  changeDraft({ text, direction, typed, earlier: earlier.filter((entry) => entry.text !== text).slice(0, MOST_EARLIER) });
  input.dispatchEvent(new Event("replaced"));
}

function putBack({ text, direction }) {
  replaceText(text, pageData.directions.includes(direction) ? direction : draft.direction, true);
}

// Chinese quotes English freely, so a little of it is enough.
function followText() {
  const [chinese, english] = [/\p{Script=Han}/gu, /[A-Za-z]+/g].map((script) => draft.text.match(script)?.length ?? 0);
  const { source } = languages();
  if ((2 * chinese > english ? "zh" : english > 1 && !chinese ? "en" : source) === source) return;
  if (pageData.directions.length === 2) return changeDraft({ direction: reversed(draft.direction) });
  throw new Problem([source === "zh" ? words("This looks like English, and this server translates only from Chinese.") : words("This looks like Chinese, and this server translates only from English.")], false);
}

// An input method's unfinished text is no text yet.
function onTyping(box, started, finished) {
  box.addEventListener("compositionstart", started);
  box.addEventListener("compositionend", finished);
  box.addEventListener("input", (event) => event.isComposing || finished());
}

changeDraft(pageData.directions.includes(draft.direction) ? {} : { direction: pageData.directions[0] });
onLanguage.push(() => changeDraft({}));
