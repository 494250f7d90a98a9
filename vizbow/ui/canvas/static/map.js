// A map of images. Each is a dot, and those that have room are thumbnails, so a frame's cost is bounded.

import { appendElement, clamp } from "./dom.js";
import { MapTiles } from "./map_tiles.js";
import { ScenePanel } from "./scene.js";

const GLIDE_MS = 900;
const LOAD_REPAINT_MS = 120;
const MIN_LASSO_PIXELS = 8;
const MAX_LEGEND_ENTRIES = 16;
const DIMMED_OPACITY = 0.3;
const KEY_HELP =
  "Arrow keys move, Enter picks, Space selects, A selects all in view, Escape clears, + and - zoom.";

export class MapPanel extends ScenePanel {
  tiles = new MapTiles(() => (this.loadTimer ??= setTimeout(() => this.handleTilesLoaded(), LOAD_REPAINT_MS)));
  /** The images that are drawn as thumbnails, the lowest first. */
  tileIndices = [];
  /** On a touch screen, a drag scrolls the page until the lasso is switched on. */
  isLassoActive = matchMedia("(pointer: fine)").matches;
  lasso = null;

  constructor(board, index) {
    super(board, index);
    this.element.classList.add("map");
    this.legend = appendElement(this.element, "div", "legend");
    this.addLassoListeners();
  }

  get targetCount() {
    return this.data.identifiers.length;
  }

  setData(data, isPickable) {
    const previous = this.data;
    super.setData({ ...data, layers: [] }, isPickable);
    this.stage.ariaDescription = KEY_HELP;
    this.lassoButton ??= appendElement(this.toolbar, "button", "wide", {
      textContent: "Lasso",
      title: "Whether a drag selects or pans. Shift does the other.",
      onclick: () => this.setLassoActive(!this.isLassoActive),
    });
    this.setLassoActive(this.isLassoActive);
    this.selection = new Set(data.selection);
    this.tiles.setSource(data.tiles, data.identifiers);
    const { identifiers } = data;
    // Identifiers are hashes, so this order gives every class its share of the thumbnails.
    this.order = Array.from(identifiers.keys()).sort((a, b) => identifiers[a] - identifiers[b]);
    this.legend.replaceChildren();
    for (const [textContent, colour] of data.legend.slice(0, MAX_LEGEND_ENTRIES)) {
      appendElement(this.legend, "span", "dotted", { textContent }).style.setProperty("--dot", colour);
    }
    const omittedCount = data.legend.length - MAX_LEGEND_ENTRIES;
    if (omittedCount > 0) appendElement(this.legend, "span", "", { textContent: `and ${omittedCount} more` });
    const isUnchanged = (name) =>
      previous?.[name].length === data[name].length &&
      previous[name].every((value, index) => Math.abs(value - data[name][index]) < 1e-4);
    if (!isUnchanged("positions") || !isUnchanged("identifiers")) this.startGlide(previous);
  }

  /** Moves each image from where it is drawn now to its new position. */
  startGlide(previous) {
    const { identifiers, positions } = this.data;
    const previousIndices = new Map(Array.from(previous?.identifiers ?? [], (value, index) => [value, index]));
    const start = positions.map((value, offset) => {
      const index = previousIndices.get(identifiers[offset >> 1]);
      return index === undefined ? value : this.positions[2 * index + (offset & 1)];
    });
    const hasCommonImages = identifiers.some((value) => previousIndices.has(value));
    if (!hasCommonImages) Object.assign(this, { zoom: 1, cursor: null });
    const shouldGlide = hasCommonImages && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (previous?.tiles[0] !== this.data.tiles[0]) this.tileIndices = [];
    this.positions = (shouldGlide ? start : positions).slice();
    cancelAnimationFrame(this.glideFrame);
    this.stage.ariaBusy = shouldGlide ? "true" : null;
    let startTime;
    const step = (time) => {
      const progress = Math.min((time - (startTime ??= time)) / GLIDE_MS, 1);
      const weight = progress * progress * (3 - 2 * progress);
      start.forEach((value, offset) => (this.positions[offset] = value + weight * (positions[offset] - value)));
      if (progress < 1) this.glideFrame = requestAnimationFrame(step);
      else this.stage.ariaBusy = null;
      this.repaintContent(true);
    };
    if (shouldGlide) this.glideFrame = requestAnimationFrame(step);
  }

  handleTilesLoaded() {
    this.loadTimer = null;
    if (this.element.isConnected) this.repaintContent(true);
  }

  setLassoActive(isActive) {
    this.isLassoActive = isActive;
    this.lassoButton.ariaPressed = String(isActive);
    this.stage.classList.toggle("lasso", isActive);
  }

  getNaturalHeight() {
    return Math.min(this.width, 0.62 * innerHeight);
  }

  updateView() {
    Object.assign(this.data, { width: this.width, height: this.height });
    super.updateView();
    this.baseSide = clamp(0.62 * Math.sqrt((this.width * this.height) / this.targetCount), 26, 72);
    this.side = Math.round(Math.min(this.baseSide * this.zoom ** 0.5, 112));
  }

  getScreenPosition(target) {
    const { view, positions, width, height } = this;
    const margin = this.baseSide / 2 + 6;
    return [
      view.x + (margin + positions[2 * target] * (width - 2 * margin)) * view.scale,
      view.y + (margin + positions[2 * target + 1] * (height - 2 * margin)) * view.scale,
    ];
  }

  isInView([x, y], margin = 0) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  /** Greedily picks the images whose tiles overlap little, the selected ones first. */
  selectTiles(points) {
    const { selection, order } = this;
    const spacing = this.side * (this.targetCount > 400 ? 1.2 : 0.55);
    const [cells, indices] = [new Map(), []];
    const rowLength = 4096;
    for (const index of [...order.filter((index) => selection.has(index)), ...order]) {
      if (!this.isInView(points[index], this.side / 2)) continue;
      const [x, y] = points[index];
      const cell = Math.floor(y / spacing) * rowLength + Math.floor(x / spacing);
      if (cells.has(cell)) continue;
      const overlaps = (offset) => {
        const other = cells.get(cell + offset);
        return other && Math.abs(other[0] - x) < spacing && Math.abs(other[1] - y) < spacing;
      };
      if ([-rowLength, 0, rowLength].some((row) => overlaps(row - 1) || overlaps(row) || overlaps(row + 1))) continue;
      cells.set(cell, points[index]);
      indices.push(index);
    }
    return indices.reverse();
  }

  paintContent(context, theme) {
    this.updateView();
    const { categories, legend, current_index } = this.data;
    const points = Array.from(categories.keys(), (index) => this.getScreenPosition(index));
    // The same images stay thumbnails throughout a glide, so that none flickers.
    if (!this.stage.ariaBusy || !this.tileIndices.length) this.tileIndices = this.selectTiles(points);
    const getOpacity = (index) => (this.selection.size && !this.selection.has(index) ? DIMMED_OPACITY : 1);
    const dotSide = this.targetCount > 2000 ? 3 : 6;
    const membersByCategory = legend.map(() => []);
    points.forEach((point, index) => this.isInView(point) && membersByCategory[categories[index]].push(index));
    membersByCategory.forEach((members, category) => {
      context.fillStyle = legend[category][1];
      for (const index of members) {
        context.globalAlpha = getOpacity(index);
        context.fillRect(points[index][0] - dotSide / 2, points[index][1] - dotSide / 2, dotSide, dotSide);
      }
    });
    for (const index of this.tileIndices) {
      context.globalAlpha = getOpacity(index);
      this.drawImage(context, index, points[index], this.side);
    }
    context.globalAlpha = 1;
    if (current_index !== null) this.drawImage(context, current_index, points[current_index], this.side, theme.getColour("ink"));
    if (this.stage.ariaBusy) return;
    const sharpIndices = this.side > 30 || this.targetCount <= 400 ? this.tileIndices : [];
    this.tiles.requestDetails([current_index, this.cursor, ...sharpIndices].filter((index) => index !== null));
  }

  drawImage(context, index, [x, y], side, outlineColour = null) {
    const [left, top, border] = [Math.round(x - side / 2), Math.round(y - side / 2), side < 34 ? 2 : 3];
    if (outlineColour) {
      Object.assign(context, { strokeStyle: outlineColour, lineWidth: 2 });
      context.strokeRect(left - 2, top - 2, side + 4, side + 4);
    }
    context.fillStyle = this.data.legend[this.data.categories[index]][1];
    context.fillRect(left, top, side, side);
    this.tiles.drawTile(context, index, left + border, top + border, side - 2 * border);
  }

  repaintOverlay() {
    this.highlights = this.lasso && new Map();
    super.repaintOverlay();
  }

  paintOverlay(context, theme) {
    if (this.lasso) {
      Object.assign(context, { strokeStyle: theme.getColour("ink"), fillStyle: theme.getColour("faint"), lineWidth: 2 });
      const path = this.createLassoPath();
      context.fill(path);
      context.stroke(path);
    } else if (this.cursor !== null) {
      const side = Math.max(this.side, 88);
      const [x, y] = this.getScreenPosition(this.cursor);
      const centre = [clamp(x, side / 2, this.width - side / 2), clamp(y, side / 2, this.height - side / 2)];
      this.drawImage(context, this.cursor, centre, side, theme.getColour("accent"));
      this.tiles.requestDetails([this.cursor, ...this.tiles.queue.toReversed()]);
    }
  }

  /** Prefers the topmost thumbnail under the pointer to the dots that it covers. */
  findTargetAt(x, y) {
    if (!this.view) return null;
    const isUnderPointer = (index) => {
      const position = this.getScreenPosition(index);
      return Math.max(Math.abs(position[0] - x), Math.abs(position[1] - y)) <= this.side / 2;
    };
    const nearest = this.tileIndices.findLast(isUnderPointer) ?? super.findTargetAt(x, y);
    return isUnderPointer(nearest) ? nearest : null;
  }

  findNextTarget(direction, isLargeStep) {
    if (this.cursor !== null) return super.findNextTarget(direction, isLargeStep);
    return this.findNearestTarget(this.width / 2, this.height / 2, Math.hypot);
  }

  formatTooltip(target) {
    return this.data.tooltips[target] + (this.selection.has(target) ? " · selected" : "");
  }

  reportPick() {
    if (this.cursor !== null) super.reportPick();
    else if (this.selection.size) this.reportSelection([]);
  }

  reportSelection(indices) {
    this.selection = new Set(indices);
    this.repaintContent(true);
    this.board.reportPick(this.index, null, [...this.selection]);
  }

  createLassoPath() {
    const path = new Path2D();
    for (const point of this.lasso) path.lineTo(...point);
    path.closePath();
    return path;
  }

  finishLasso(isAdditive) {
    const [path, context] = [this.createLassoPath(), new OffscreenCanvas(1, 1).getContext("2d")];
    this.lasso = null;
    const indices = this.order.filter((index) => context.isPointInPath(path, ...this.getScreenPosition(index)));
    this.reportSelection(isAdditive ? [...this.selection, ...indices] : indices);
  }

  /** Wraps the handlers of the base class, which pan, pick and zoom. */
  addLassoListeners() {
    const { stage } = this;
    const { onpointerdown, onpointermove, onclick, onkeydown } = stage;
    let [origin, hasDrawn] = [null, false];
    stage.onpointerdown = (event) => {
      hasDrawn = false;
      origin = !event.button && this.isLassoActive !== event.shiftKey ? [event.offsetX, event.offsetY] : null;
      onpointerdown(event);
    };
    stage.onpointermove = (event) => {
      if (!origin || !event.buttons) return onpointermove(event);
      const point = [event.offsetX, event.offsetY];
      if (!this.lasso && Math.hypot(point[0] - origin[0], point[1] - origin[1]) < MIN_LASSO_PIXELS) return;
      stage.setPointerCapture(event.pointerId);
      (this.lasso ??= [origin]).push(point);
      this.cursor = null;
      this.repaintOverlay();
    };
    stage.onpointerup = (event) => {
      [origin, hasDrawn] = [null, Boolean(this.lasso)];
      if (hasDrawn) this.finishLasso(event.ctrlKey || event.metaKey);
    };
    stage.onpointercancel = () => {
      origin = this.lasso = null;
      this.repaintOverlay();
    };
    stage.onclick = (event) => void (hasDrawn || onclick(event));
    stage.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === " " && this.cursor !== null) {
        this.reportSelection(this.selection.symmetricDifference(new Set([this.cursor])));
      } else if (event.key.toLowerCase() === "a") {
        this.reportSelection(this.order.filter((index) => this.isInView(this.getScreenPosition(index))));
      } else if (event.key === "Escape") this.reportSelection([]);
      else return onkeydown(event);
      event.preventDefault();
    };
  }
}
