// Draws the layers of a scene. `view` maps scene units to screen pixels: view.x, .y and .scale.

import { countMarks, getMarkValue } from "./payload.js";
import { truncateText } from "./text.js";

const HALO_COLOUR = "rgb(8 10 14 / 0.7)";

// Each adds one mark to a path, by layer kind. `getValue` reads a property of the mark, and
// `getX`, `getY` and `getLength` also convert it to screen pixels.
const PATH_BUILDERS = {
  Arrows(path, { getX, getY, getLength, getValue }) {
    const [angle, halfLength] = [getValue("angle"), getLength("length") / 2];
    const [dx, dy] = [Math.cos(angle) * halfLength, Math.sin(angle) * halfLength];
    const [tipX, tipY] = [getX("x") + dx, getY("y") + dy];
    path.moveTo(tipX - 2 * dx, tipY - 2 * dy);
    path.lineTo(tipX, tipY);
    path.moveTo(tipX - 0.7 * dx + 0.4 * dy, tipY - 0.7 * dy - 0.4 * dx);
    path.lineTo(tipX, tipY);
    path.lineTo(tipX - 0.7 * dx - 0.4 * dy, tipY - 0.7 * dy + 0.4 * dx);
  },
  Circles(path, { getX, getY, getLength, getValue }, layer) {
    const angle = layer.angle === null ? 0 : getValue("angle");
    path.moveTo(getX("x") + (layer.angle === null ? getLength("radius") : 0), getY("y"));
    path.arc(getX("x"), getY("y"), getLength("radius"), angle, angle + 2 * Math.PI);
  },
  Squares(path, { getX, getY, getLength, getValue }) {
    const halfDiagonal = getLength("radius") * Math.SQRT2;
    for (let corner = 0; corner < 4; corner++) {
      const angle = getValue("angle") + ((corner + 0.5) * Math.PI) / 2;
      const point = [getX("x") + halfDiagonal * Math.cos(angle), getY("y") + halfDiagonal * Math.sin(angle)];
      corner ? path.lineTo(...point) : path.moveTo(...point);
    }
    path.closePath();
  },
  Boxes(path, { getX, getY }) {
    path.rect(getX("x0"), getY("y0"), getX("x1") - getX("x0"), getY("y1") - getY("y0"));
  },
  Lines(path, { getX, getY }) {
    path.moveTo(getX("x0"), getY("y0"));
    path.lineTo(getX("x1"), getY("y1"));
  },
  Wedges(path, { getX, getY, getLength, getValue }) {
    path.moveTo(getX("x"), getY("y"));
    path.arc(getX("x"), getY("y"), getLength("radius"), getValue("start"), getValue("end"));
    path.closePath();
  },
};

/** Returns the CSS colour of the mark at `index`. */
export function getMarkColour(colour, index, theme) {
  if (typeof colour === "string") return theme.getColour(colour);
  return `rgb(${colour[3 * index]} ${colour[3 * index + 1]} ${colour[3 * index + 2]})`;
}

function drawMarks(context, layer, view, theme) {
  const { colour, ...properties } = layer;
  const pathsByColour = new Map();
  let index = 0;
  const getValue = (name) => getMarkValue(layer[name], index);
  const accessors = {
    getValue,
    getX: (name) => view.x + getValue(name) * view.scale,
    getY: (name) => view.y + getValue(name) * view.scale,
    getLength: (name) => getValue(name) * view.scale,
  };
  for (const markCount = countMarks(...Object.values(properties)); index < markCount; index++) {
    const markColour = getMarkColour(colour, index, theme);
    if (!pathsByColour.has(markColour)) pathsByColour.set(markColour, new Path2D());
    PATH_BUILDERS[layer.kind](pathsByColour.get(markColour), accessors, layer);
  }
  context.lineCap = context.lineJoin = "round";
  context.globalAlpha = layer.opacity;
  if (layer.halo && layer.line_width) {
    context.strokeStyle = HALO_COLOUR;
    context.lineWidth = (layer.line_width + 1.75) * theme.scale;
    for (const path of pathsByColour.values()) context.stroke(path);
  }
  context.lineWidth = layer.line_width * theme.scale;
  for (const [markColour, path] of pathsByColour) {
    context.strokeStyle = context.fillStyle = markColour;
    context.globalAlpha = layer.fill_opacity * layer.opacity;
    if (layer.fill_opacity) context.fill(path);
    context.globalAlpha = layer.opacity;
    if (layer.line_width) context.stroke(path);
  }
}

function drawRaster(context, layer, view, scene) {
  const [x, y, width, height] = layer.box ?? [0, 0, scene.width, scene.height];
  const { scale } = view;
  const box = [view.x + x * scale, view.y + y * scale, width * scale, height * scale];
  context.imageSmoothingEnabled = layer.smooth;
  context.drawImage(layer.pixels, ...box);
  context.fillStyle = `rgb(8 10 14 / ${layer.dim})`;
  if (layer.dim) context.fillRect(...box);
}

function drawLabels(context, layer, view, theme) {
  Object.assign(context, {
    font: theme.getFont(layer.font_size),
    textAlign: layer.align,
    textBaseline: "middle",
    fillStyle: theme.getColour(layer.colour),
    strokeStyle: HALO_COLOUR,
    lineWidth: 3,
    lineJoin: "round",
  });
  layer.texts.forEach((fullText, index) => {
    const x = view.x + getMarkValue(layer.x, index) * view.scale;
    const y = view.y + getMarkValue(layer.y, index) * view.scale;
    // Right-aligned text would otherwise lose its first characters at the left edge of the panel.
    const text = layer.align === "right" ? truncateText(context, fullText, x) : fullText;
    if (layer.halo) context.strokeText(text, x, y);
    context.fillText(text, x, y);
  });
}

export function drawLayer(context, layer, view, theme, scene) {
  context.save();
  if (layer.kind === "Raster") drawRaster(context, layer, view, scene);
  else if (layer.kind === "Labels") drawLabels(context, layer, view, theme);
  else drawMarks(context, layer, view, theme);
  context.restore();
}
