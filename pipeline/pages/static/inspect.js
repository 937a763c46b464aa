// The inspect page.

showAttention(pageData);

for (const card of document.querySelectorAll(".flow")) {
  const choice = card.querySelector("select");
  choice.onchange = () => card.querySelectorAll("tbody").forEach((body, token) => {
    body.hidden = token !== choice.selectedIndex;
  });
}
