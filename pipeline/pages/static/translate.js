// The server's page: when to translate, and Swap.

const PAUSE_MS = 350;
const [panel, sentenceChoice] = [byId("attention"), byId("sentence")];
let timer;
let translated = null; // the text whose translation is on show

const drawAttention = newestOnly(async (signal, index) => {
  const { sentences, cross } = await post("attention", { q: draft.text, ...languages(), sentence: index }, signal);
  if (!cross && sentences.length) return void drawAttention(sentences.length - 1);
  sentenceChoice.replaceChildren(...sentences.map((text) => new Option(text)));
  sentenceChoice.selectedIndex = index;
  sentenceChoice.parentElement.hidden = sentences.length < 2;
  panel.hidden = !cross;
  if (cross) showAttention({ cross });
});

const translate = newestOnly(async (signal) => {
  clearTimeout(timer);
  drawAttention.cancel();
  const { text } = draft;
  output.ariaBusy = true;
  try {
    followText();
    showSentences(text.trim() ? await post("page/sentences", { q: text, ...languages(), glossary: glossary() }, signal) : []);
    translated = text;
  } catch (error) {
    if (!signal.aborted) [translated, panel.hidden] = [null, true];
    if (!signal.aborted) showSentences([]);
    throw error;
  } finally {
    if (!signal.aborted) output.ariaBusy = false;
  }
  if (pageData.attention && text.trim()) drawAttention(Math.max(0, sentenceChoice.selectedIndex));
  else panel.hidden = true;
});

function translateSoon() {
  clearTimeout(timer);
  timer = setTimeout(translate, PAUSE_MS);
}

// It waits for the translation that is on its way. Swapping straight back gives the reader's own words again.
async function swap() {
  const { text } = draft;
  if (!text.trim()) return changeDraft({ direction: reversed(draft.direction) });
  if (!draft.typed && draft.earlier.length) return putBack(draft.earlier[0]);
  if ((translated === text || await translate()) && draft.text === text) {
    replaceText(output.textContent, reversed(draft.direction), false);
  }
}

onTyping(input, () => clearTimeout(timer), () => {
  changeDraft({ text: input.value, typed: true });
  translateSoon();
});
onTyping(glossaryBox, () => clearTimeout(timer), () => {
  showTerms();
  picked.clear();
  translateSoon();
});
// Unfinished text is kept too, in case the page is left or redrawn before it is finished.
input.addEventListener("input", () => changeDraft({ text: input.value, typed: true }));
input.addEventListener("replaced", () => translate());
sentenceChoice.onchange = () => drawAttention(sentenceChoice.selectedIndex);
byId("swap").onclick = swap;
if (draft.text) translate();
