// The page's own words, in the reader's language. An element has its Chinese in data-zh, and an attribute in data-zh-NAME.

const CHINESE = JSON.parse(byId("words").textContent);
const LABEL = "aria-label";
const onLanguage = []; // what else has to be redrawn

const readsChinese = () => document.documentElement.lang.startsWith("zh");
const filled = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const t = (english, values) => filled(readsChinese() ? CHINESE[english] : english, values);

// An element that follows the switch.
function words(english, values) {
  const element = html("span", {}, t(english, values));
  Object.assign(element.dataset, { en: filled(english, values), zh: filled(CHINESE[english], values) });
  return element;
}

function showLanguage(language) {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  for (const element of document.querySelectorAll("[data-zh]")) {
    element.dataset.en ??= element.textContent;
    element.textContent = element.dataset[language];
  }
  for (const element of document.querySelectorAll(`[data-zh-${LABEL}]`)) {
    element.dataset.enAriaLabel ??= element.getAttribute(LABEL);
    element.setAttribute(LABEL, element.getAttribute(`data-${language}-${LABEL}`));
  }
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const element of document.querySelectorAll("time, [data-moment]")) {
    element.textContent = new Date(element.dateTime ?? element.dataset.moment).toLocaleString(language, style);
  }
  for (const table of document.querySelectorAll(".stacked")) labelCells(table);
  for (const redraw of onLanguage) redraw();
}

// On a narrow screen, each cell shows its column's name.
function labelCells(table) {
  const heads = [...table.tHead.rows[0].cells].map((head) => head.textContent);
  for (const cell of table.querySelectorAll("td:not([colspan])")) {
    if (cell.cellIndex || table.matches(".sentences")) cell.dataset.label = heads[cell.cellIndex];
  }
}
