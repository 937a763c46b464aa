// The language and the theme, which follow the browser until they are switched, and the buttons that copy.

const COPIED_MS = 1500;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

function chooseLanguage(language) {
  showLanguage(language);
  Object.assign(byId("language"), language === "zh" ? { textContent: "English", lang: "en" } : { textContent: "中文", lang: "zh" });
}

function chooseTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
  byId("theme").ariaPressed = theme ? theme === "dark" : darkSystem.matches;
}

// The clipboard's own interface is missing over plain HTTP to another machine.
function copy(button, text) {
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  if (!document.execCommand("copy")) return;
  button.replaceChildren(words("Copied"));
  setTimeout(() => button.replaceChildren(words("Copy")), COPIED_MS);
}

byId("language").onclick = () => {
  const language = readsChinese() ? "en" : "zh";
  remember("localStorage", "language", language);
  chooseLanguage(language);
};
byId("theme").onclick = () => {
  const theme = byId("theme").ariaPressed === "true" ? "light" : "dark";
  remember("localStorage", "theme", theme);
  chooseTheme(theme);
};
darkSystem.onchange = () => chooseTheme(recall("localStorage", "theme"));
for (const button of document.querySelectorAll(".command .copy")) {
  button.onclick = () => copy(button, button.previousElementSibling.textContent);
}
chooseTheme(recall("localStorage", "theme"));
chooseLanguage(recall("localStorage", "language") ?? (navigator.language.startsWith("zh") ? "zh" : "en"));
