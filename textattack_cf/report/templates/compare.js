const [search, outcome, shown] = ["search", "outcome", "shown"].map(id => document.getElementById(id));
const rows = [...document.querySelectorAll("#edits tbody tr")].map(row => ({
  row,
  text: [...row.querySelectorAll(".diff")].map(diff => diff.textContent).join("\n").toLowerCase(),
}));

function filter() {
  const wanted = search.value.toLowerCase();
  for (const {row, text} of rows) {
    row.hidden = !text.includes(wanted) || !["", row.dataset.outcome].includes(outcome.value);
  }
  shown.textContent = `${rows.filter(({row}) => !row.hidden).length} of ${rows.length} rows`;
}

search.addEventListener("input", filter);
outcome.addEventListener("change", filter);
filter();
