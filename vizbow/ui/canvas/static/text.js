// Text on a 2D context.

/** Returns `text`, with an ellipsis if it is wider than `maxWidth`. */
export function truncateText(context, text, maxWidth) {
  if (context.measureText(text).width <= maxWidth + 0.5) return text;
  const characters = [...text].slice(0, 60);
  const isTooWide = () => context.measureText(`${characters.join("")}…`).width > maxWidth;
  while (characters.length > 1 && isTooWide()) characters.pop();
  return `${characters.join("")}…`;
}

/** Draws `text` at (x, y), rotated anticlockwise by `angle`. */
export function drawRotatedText(context, text, x, y, angle = Math.PI / 2) {
  context.save();
  context.translate(x, y);
  context.rotate(-angle);
  context.fillText(text, 0, 0);
  context.restore();
}
