// A panel of rasters and marks.

import { clamp } from "./dom.js";
import { drawLayer } from "./marks.js";
import { Panel } from "./panel.js";
import { countMarks, getMarkValue } from "./payload.js";

const MAX_ZOOM = 32;
const CURSOR_STYLE = {
  kind: "Circles", angle: null, colour: "#fff", line_width: 2, fill_opacity: 0, opacity: 1, halo: true,
};
const HIGHLIGHT_STYLE = { colour: "#ffe14d", fill_opacity: 0.35, line_width: 1.5 };

export class ScenePanel extends Panel {
  zoom = 1;
  /** The centre of the view, as fractions of the scene's width and height. */
  centre = [0.5, 0.5];

  get targetCount() {
    const { targets } = this.data;
    return targets ? countMarks(targets.x, targets.y) : 0;
  }

  getNaturalHeight() {
    const proportionalHeight = (this.width * this.data.height) / this.data.width;
    return clamp(proportionalHeight, Math.min(this.width / 3, 96), 0.62 * innerHeight);
  }

  /** Fits the scene into the panel, and clamps a zoomed view to the scene's bounds. */
  updateView() {
    const { width, height } = this.data;
    const scale = Math.min(this.width / width, this.height / height) * this.zoom;
    const margins = [this.width / width, this.height / height].map((ratio) => Math.min(ratio / scale, 1) / 2);
    this.centre = this.centre.map((fraction, axis) => clamp(fraction, margins[axis], 1 - margins[axis]));
    const x = this.width / 2 - this.centre[0] * width * scale;
    const y = this.height / 2 - this.centre[1] * height * scale;
    this.view = { x, y, scale };
    this.stage.classList.toggle("zoomed", this.zoom > 1);
  }

  clipToBackground(context) {
    const { x, y, scale } = this.view;
    if (this.data.layers[0]?.kind !== "Raster" || this.data.layers[0].box) return;
    context.roundRect(x, y, this.data.width * scale, this.data.height * scale, 5);
    context.clip();
  }

  paintContent(context, theme) {
    this.updateView();
    this.clipToBackground(context);
    for (const layer of this.data.layers) drawLayer(context, layer, this.view, theme, this.data);
  }

  paintOverlay(context, theme) {
    this.clipToBackground(context);
    const drawCircle = (target, style, radiusFactor = 1) => {
      const [x, y, radius] = ["x", "y", "radius"].map((name) => getMarkValue(this.data.targets[name], target));
      drawLayer(context, { ...CURSOR_STYLE, x, y, radius: radius * radiusFactor, ...style }, this.view, theme);
    };
    if (this.highlights) {
      context.fillStyle = "rgb(8 10 14 / 0.45)";
      context.fillRect(0, 0, this.width, this.height);
    }
    for (const [target, weight] of this.highlights ?? []) {
      drawCircle(target, { ...HIGHLIGHT_STYLE, opacity: 0.35 + 0.65 * weight }, 0.7);
    }
    if (this.cursor !== null) drawCircle(this.cursor);
  }

  getScreenPosition(target) {
    const { x, y } = this.data.targets;
    const { view } = this;
    return [view.x + getMarkValue(x, target) * view.scale, view.y + getMarkValue(y, target) * view.scale];
  }

  getZoomAnchor() {
    return this.cursor === null ? [this.width / 2, this.height / 2] : this.getScreenPosition(this.cursor);
  }

  /** Returns the target that minimises `computeDistance(dx, dy)` of its offset from (x, y). */
  findNearestTarget(x, y, computeDistance) {
    let [nearestTarget, minDistance] = [null, Infinity];
    for (let target = 0, count = this.targetCount; target < count; target++) {
      const position = this.getScreenPosition(target);
      const distance = computeDistance(position[0] - x, position[1] - y);
      if (distance < minDistance) [nearestTarget, minDistance] = [target, distance];
    }
    return nearestTarget;
  }

  findTargetAt(x, y) {
    return this.view ? this.findNearestTarget(x, y, Math.hypot) : null;
  }

  findNextTarget([stepX, stepY], isLargeStep) {
    if (!this.targetCount) {
      this.panView(-40 * stepX, -40 * stepY);
      return null;
    }
    if (this.cursor === null) return this.findTargetAt(...this.getZoomAnchor());
    const nextTarget = this.findNearestTarget(...this.getZoomAnchor(), (dx, dy) => {
      const [forward, lateral] = [dx * stepX + dy * stepY, Math.abs(dx * stepY - dy * stepX)];
      return forward > (isLargeStep ? 60 : 0.01) ? forward + 3 * lateral : Infinity;
    });
    if (nextTarget === null) return this.cursor;
    const [x, y] = this.getScreenPosition(nextTarget);
    if (this.zoom > 1) this.panView(clamp(x, 30, this.width - 30) - x, clamp(y, 30, this.height - 30) - y);
    return nextTarget;
  }

  formatTooltip(target) {
    return this.data.targets.tooltips[target] ?? `Point ${target}`;
  }

  zoomView(factor, x, y) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const shift = this.zoom / zoom - 1;
    this.zoom = zoom;
    this.panView((x - this.width / 2) * shift, (y - this.height / 2) * shift);
  }

  panView(dx, dy) {
    this.centre[0] -= dx / this.view.scale / this.data.width;
    this.centre[1] -= dy / this.view.scale / this.data.height;
    this.repaintContent(true);
  }
}
