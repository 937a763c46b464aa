// The server's page. Follows attention.js.

const PAUSE_MS = 350;
const NAMES = { zh: "Chinese", en: "English" };

const served = JSON.parse(document.getElementById("data").textContent);
const [input, output, swap, problem, panel, sentenceChoice] =
  ["source", "translation", "swap", "problem", "attention", "sentence"].map((id) => document.getElementById(id));

let [source, target] = served.directions[0].split("2");
let pending = new AbortController();
let timer;

async function post(path, fields) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ q: input.value, source, target, ...fields }),
    signal: pending.signal,
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Only the newest request may change the page.
async function replacingPending(work) {
  clearTimeout(timer);
  pending.abort();
  pending = new AbortController();
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    problem.textContent = error instanceof TypeError ? "The server does not answer." : error.message;
    panel.hidden = true;
  }
  output.ariaBusy = false;
}

// Chinese quotes English freely, so a little of it is enough.
function followText() {
  const [chinese, english] = [/\p{Script=Han}/gu, /[A-Za-z]+/g].map((script) => input.value.match(script)?.length ?? 0);
  const language = 2 * chinese > english ? "zh" : english > 1 && !chinese ? "en" : source;
  if (language === source) return;
  if (!served.directions.includes(`${target}2${source}`)) {
    throw new Error(`This looks like ${NAMES[language]}, and this server translates only from ${NAMES[source]}.`);
  }
  [source, target] = [target, source];
  showDirection();
}

async function translate() {
  output.ariaBusy = true;
  try {
    followText();
    output.textContent = (await post("translate")).translatedText;
  } catch (error) {
    if (error.name !== "AbortError") output.textContent = "";
    throw error;
  }
  output.ariaBusy = false;
  if (served.attention && input.value.trim()) await drawAttention(0);
  else panel.hidden = true;
}

async function drawAttention(sentence) {
  const { sentences, cross } = await post("attention", { sentence });
  sentenceChoice.replaceChildren(...sentences.map((text) => new Option(text)));
  sentenceChoice.selectedIndex = sentence;
  sentenceChoice.parentElement.hidden = sentences.length < 2;
  panel.hidden = !cross;
  if (cross) showAttention({ cross });
}

function showDirection() {
  [input.lang, output.lang] = [source, target];
  input.placeholder = source === "zh" ? "在这里输入中文" : "Type English here";
  input.labels[0].textContent = NAMES[source];
  output.labels[0].textContent = NAMES[target];
}

input.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(replacingPending, PAUSE_MS, translate);
};
sentenceChoice.onchange = () => replacingPending(() => drawAttention(sentenceChoice.selectedIndex));
swap.onclick = () => {
  [source, target] = [target, source];
  input.value = output.textContent || input.value;
  showDirection();
  replacingPending(translate);
};
showDirection();
