// The translation, sentence by sentence, with other candidates for each.

const UNSURE_BELOW = 0.45;
const CANDIDATES = 4;
const [output, candidates] = [byId("translation"), byId("candidates")];
const picked = new Map(); // a source sentence's chosen candidate, which outlasts edits to the others

const isUnsure = ({ confidence, flags }) => flags.length > 0 || confidence < UNSURE_BELOW;

function doubtsAbout({ confidence, flags }) {
  const doubts = {
    loop: words("The model repeated itself."),
    length: words("Its length is odd."),
    span: words("A placeholder or a name may be in the wrong place."),
    number: words("A number may be in the wrong place."),
    term: words("A term may be in the wrong place."),
  };
  return [words("Confidence: {share}%.", { share: Math.round(100 * confidence) }), ...flags.flatMap((flag) => [" ", doubts[flag] ?? flag])];
}

function closeCandidates() {
  offerCandidates.cancel();
  candidates.hidden = true;
  for (const open of output.querySelectorAll("[aria-expanded=true]")) open.ariaExpanded = false;
}

const offerCandidates = newestOnly(async (signal, sentence, element) => {
  const answer = await post("translate", { q: sentence.source, ...languages(), glossary: glossary(), alternatives: CANDIDATES }, signal);
  const buttons = [...new Set([sentence.text, answer.translatedText, ...answer.alternatives])].map((text) => html("button", {
    lang: languages().target,
    ariaPressed: text === element.textContent,
    onclick: () => {
      picked.set(sentence.source, (element.textContent = text));
      closeCandidates();
      element.focus();
    },
  }, text));
  candidates.querySelector(".note").replaceChildren(...doubtsAbout(sentence));
  candidates.lastElementChild.replaceChildren(...buttons);
  candidates.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    closeCandidates();
    element.focus();
  };
  [candidates.hidden, element.ariaExpanded] = [false, true];
  buttons[0].focus();
});

function sentenceElement(sentence) {
  if (sentence.origin !== "model") return sentence.text;
  const properties = { role: "button", tabIndex: 0, ariaExpanded: false, className: isUnsure(sentence) ? "unsure" : "" };
  const element = html("span", properties, picked.get(sentence.source) ?? sentence.text);
  const open = () => {
    closeCandidates();
    offerCandidates(sentence, element);
  };
  element.onclick = () => {
    if (getSelection().isCollapsed || !output.contains(getSelection().anchorNode)) open(); // else it is being copied
  };
  element.onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    open();
  };
  return element;
}

function showSentences(sentences) {
  closeCandidates();
  output.replaceChildren(...sentences.flatMap((sentence) => [sentence.before, sentenceElement(sentence)]));
}

byId("copy").onclick = () => copy(byId("copy"), output.textContent);
