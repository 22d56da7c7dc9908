const rows = document.querySelector("#results tbody");
document.querySelectorAll("#results thead th").forEach((head, column, heads) => {
  head.addEventListener("click", () => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach(other => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = row => {
      const cell = row.cells[column];
      if (!cell || cell.matches(".reason, .absent")) return null;
      return cell.dataset.sort ? Number(cell.dataset.sort) : cell.textContent;
    };
    // What was not measured stays last in both directions.
    const order = (a, b) => a === null || b === null ? (a === null) - (b === null)
      : sign * (typeof a === "number" ? a - b : a.localeCompare(b));
    rows.append(...[...rows.rows].sort((a, b) => order(key(a), key(b))));
  });
});
