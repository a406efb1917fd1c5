// Zooming and searching in the file that src/html/svg_flame.c writes. It is no part of the page.
{
  const LEAST_LABELLED_PIXELS = 24;
  const root = document.documentElement;
  const search = /** @type {Element} */ (document.getElementById('search'));
  const detail = /** @type {Element} */ (document.getElementById('detail'));
  const boxes = [...document.querySelectorAll('.box')].map((element) => {
    const start = Number(element.getAttribute('data-start'));
    return {
      element,
      start,
      end: start + Number(element.getAttribute('data-weight')),
      y: Number(element.getAttribute('y')),
      name: element.querySelector('text')?.textContent ?? '',
    };
  });

  /** @param {(typeof boxes)[number]} chosen */
  const zoom = (chosen) => {
    const scale = 100 / (chosen.end - chosen.start || 1);
    const pixelsPerPercent = window.innerWidth / 100;
    for (const { element, start, end, y } of boxes) {
      const left = (Math.max(start, chosen.start) - chosen.start) * scale;
      const width = (Math.min(end, chosen.end) - chosen.start) * scale - left;
      element.classList.toggle('gone', width <= 0);
      if (width <= 0) continue;
      element.classList.toggle('outer', y > chosen.y);
      element.classList.toggle('narrow', width * pixelsPerPercent < LEAST_LABELLED_PIXELS);
      element.setAttribute('x', `${left}%`);
      element.setAttribute('width', `${width}%`);
    }
  };

  /** Boxes come parents first and from the left, so nested matches count once.
   * @param {string} word */
  const find = (word) => {
    let weight = 0;
    let covered = 0;
    for (const { element, start, end, name } of boxes) {
      const found = word !== '' && name.toLowerCase().includes(word.toLowerCase());
      element.classList.toggle('found', found);
      if (!found || start < covered) continue;
      weight += end - start;
      covered = end;
    }
    const percent = (100 * weight) / (Number(root.getAttribute('data-total')) || 1);
    search.textContent = word ? `${word}: ${percent.toFixed(2)} % (Esc clears)` : 'Search (/)';
  };

  const ask = () => find(window.prompt('Find functions whose name holds') ?? '');

  for (const box of boxes) {
    box.element.addEventListener('click', () => zoom(box));
    box.element.addEventListener('mouseenter', () => {
      detail.textContent = box.element.querySelector('title')?.textContent ?? '';
    });
  }
  search.addEventListener('click', ask);
  window.addEventListener('keydown', (event) => {
    if (event.key === '/') {
      event.preventDefault();
      ask();
    } else if (event.key === 'Escape') {
      find('');
      zoom(boxes[0]);
    }
  });
  root.classList.add('live');
  root.setAttribute('width', '100%');
  detail.textContent = 'Click a box to zoom to it; Esc goes back.';
  find('');
  zoom(boxes[0]);
  // The top of a tall graph is nearly empty.
  if (boxes[0].y > 2 * window.innerHeight) detail.scrollIntoView();
}
