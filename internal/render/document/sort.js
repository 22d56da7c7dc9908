for (const table of document.querySelectorAll(".sortable table")) {
  const rows = table.tBodies[0];
  table.querySelectorAll("thead th").forEach((head, column, heads) => {
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach(other => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const numeric = [...rows.rows].some(row => row.cells[column].dataset.sort);
      const key = row => {
        const cell = row.cells[column];
        if (!numeric) return cell.textContent;
        return cell.dataset.sort ? Number(cell.dataset.sort) : null;
      };
      // What was not measured stays last in both directions.
      const order = (a, b) => a === null || b === null ? (a === null) - (b === null)
        : sign * (numeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
      rows.append(...[...rows.rows].sort((a, b) => order(key(a), key(b))));
    });
  });
}
