// Lists whatever is clipped, overlaps, is too small or widens the page.
(() => {
  const problems = [];
  const page = document.documentElement;
  const closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach(details => details.open = true);
  if (page.scrollWidth > page.clientWidth) problems.push(`the page is ${page.scrollWidth}px wide in a window of ${page.clientWidth}px`);
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].map(text => ({ text: text.textContent, box: text.getBoundingClientRect() }));
    if (labels.length && 12 * frame.width / svg.viewBox.baseVal.width < 9) problems.push(`labels under 9px: ${labels[0].text}`);
    labels.forEach(({ text, box }, i) => {
      if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom) problems.push(`clipped: ${text}`);
      for (const other of labels.slice(0, i)) {
        const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        if (across > 0 && down > 1.5) problems.push(`${text} overlaps ${other.text}`); // a box is taller than its letters
      }
    });
  }
  for (const box of document.querySelectorAll(".measure, .who, .legend li, dd, dt, figcaption, .matrix, .matrix td")) {
    if (box.scrollWidth > box.clientWidth + 1) problems.push(`spills: ${box.textContent}`);
  }
  for (const box of page.clientWidth > 1200 ? document.querySelectorAll(".scroll") : []) {
    if (box.scrollWidth > box.clientWidth + 1) problems.push(`a desktop hides columns of: ${box.querySelector("thead").innerText}`);
  }
  if (document.scripts.length !== 1 || document.images.length) problems.push("text became markup");
  closed.forEach(details => details.open = false);
  return problems;
})()
