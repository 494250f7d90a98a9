// Slides panels that have an identifier from their previous position in the grid to their new one.

const TIMING = { duration: 450, easing: "ease-in-out" };

/** Maps the identifier of each panel that has one to its position. */
export function recordPositions(panels) {
  const identified = panels.filter(({ data }) => data.identifier);
  return new Map(identified.map(({ data, element }) => [data.identifier, [element.offsetLeft, element.offsetTop]]));
}

export function slidePanels(panels, previousPositions) {
  if (!previousPositions.size || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const positions = recordPositions(panels);
  for (const { data, element } of panels) {
    const [start, end] = [previousPositions.get(data.identifier), positions.get(data.identifier)];
    if (!start || !end) continue;
    const [dx, dy] = [start[0] - end[0], start[1] - end[1]];
    if (dx || dy) element.animate({ translate: [`${dx}px ${dy}px`, "0 0"] }, TIMING);
  }
}
