// The reader's terms. Either language may come first, so one list serves both directions.

const glossaryBox = byId("glossary");
const hasChinese = (text) => /\p{Script=Han}/u.test(text);

function readTerms() {
  const [terms, unread] = [[], []];
  glossaryBox.value.split("\n").forEach((line, index) => {
    const separator = [/\t/, /[=＝]/, /[,，]/].find((one) => one.test(line)) ?? /\t/;
    const sides = line.split(separator).map((side) => side.trim()).filter(Boolean);
    if (sides.length === 2) terms.push(hasChinese(sides[1]) && !hasChinese(sides[0]) ? sides.reverse() : sides);
    else if (sides.length) unread.push(index + 1);
  });
  return { terms, unread };
}

function glossary() {
  return Object.fromEntries(readTerms().terms.map(([zh, en]) => (languages().source === "zh" ? [zh, en] : [en, zh])));
}

function showTerms() {
  const { terms, unread } = readTerms();
  remember("localStorage", "glossary", glossaryBox.value);
  Object.assign(byId("term-count"), { textContent: terms.length, hidden: !terms.length });
  byId("glossary-problem").replaceChildren(unread.length ? words("Not a term and its translation, and so not used: line {lines}.", { lines: unread.join(", ") }) : "");
}

glossaryBox.value = recall("localStorage", "glossary") ?? glossaryBox.value;
showTerms();
