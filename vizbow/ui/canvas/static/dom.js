// DOM helpers, event names and the theme.

/** Appends a new element. Callers set text through `textContent`, so it is never parsed as HTML. */
export function appendElement(parent, tag, className = "", properties = {}) {
  const element = Object.assign(document.createElement(tag), { className }, properties);
  parent.append(element);
  return element;
}

/** Dispatched on `window` by a live slider, with a payload for one canvas. */
export const PREVIEW_EVENT = "vizbow-preview";
/** Dispatched on `window` after a canvas has drawn new data. The live slider waits for it. */
export const PAINTED_EVENT = "vizbow-painted";

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Returns the theme's colours and fonts. `scale` is the font size relative to the default 15 px. */
export function readTheme(element) {
  const style = getComputedStyle(element);
  const ink = style.getPropertyValue("--st-text-color");
  const fadeInk = (percent) => `color-mix(in srgb, ${ink} ${percent}%, transparent)`;
  const accent = style.getPropertyValue("--st-link-color");
  const colours = { ink, accent, muted: fadeInk(72), faint: fadeInk(18), band: fadeInk(5) };
  const scale = parseFloat(style.fontSize) / 15;
  return {
    scale,
    signature: ink + scale,
    getColour: (name) => colours[name] ?? name,
    getFont: (size) => `${size * scale}px ${style.fontFamily}`,
  };
}
