// Making and finding elements. Text is only ever appended as text.

const byId = (id) => document.getElementById(id);
const pageData = JSON.parse(byId("data").textContent);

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

function download(blob, name) {
  html("a", { href: URL.createObjectURL(blob), download: name }).click();
}

// A browser may refuse storage, or have none left. The page then only forgets.
function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`hanying.${key}`));
  } catch {
    return null;
  }
}

function remember(storage, key, value) {
  try {
    window[storage].setItem(`hanying.${key}`, JSON.stringify(value));
  } catch {}
}
