// Lines, points and bars between two axes. Python chooses the ticks and formats all text.

import { clamp } from "./dom.js";
import { Panel } from "./panel.js";
import { drawRotatedText, truncateText } from "./text.js";

const LINE_WIDTHS = { line: 2, curve: 2, points: 1.5, bars: 14 };
const MARKER_RADII = { line: 3.2, curve: 0, points: 4.2, bars: 0 };

export class ChartPanel extends Panel {
  get targetCount() {
    return this.points.length;
  }

  setData(data, isPickable) {
    this.points = data.series.flatMap(({ x, y, tooltips }) =>
      tooltips.map((tooltip, index) => ({ x: x[index], y: y[index], tooltip })),
    );
    super.setData({ ...data, targets: true }, isPickable);
  }

  getNaturalHeight() {
    return this.data.height * this.board.theme.scale;
  }

  getScreenPosition(x, y) {
    const { left, right, top, bottom } = this.layout;
    const getFraction = (value, { low, high }) => (value - low) / (high - low);
    return [
      left + getFraction(x, this.data.x_scale) * (right - left),
      bottom - getFraction(y, this.data.y_scale) * (bottom - top),
    ];
  }

  paintContent(context, theme) {
    const { x_scale, y_scale, selected_index } = this.data;
    const lineHeight = 18 * theme.scale;
    const namedSeries = this.data.series.filter(({ name }) => name);
    Object.assign(context, { font: theme.getFont(12), textBaseline: "middle", lineJoin: "round" });
    const maxLabelWidth = Math.max(0, ...y_scale.labels.map((label) => context.measureText(label).width));
    const left = (y_scale.title ? lineHeight : 0) + Math.min(maxLabelWidth, this.width / 3) + 8;
    const top = namedSeries.length ? 1.4 * lineHeight : lineHeight / 2;
    this.layout = { left, right: this.width - lineHeight, top, bottom: this.height - 2 * lineHeight, lineHeight };
    this.paintAxes(context, theme);
    for (const series of this.data.series) this.paintSeries(context, theme, series);
    this.paintLegend(context, theme, namedSeries);
    if (x_scale.reference_value !== null) {
      context.setLineDash([3, 3]);
      Object.assign(context, { strokeStyle: theme.getColour("ink"), lineWidth: 1 });
      this.tracePath(context, [y_scale.low, y_scale.high].map((y) => [x_scale.reference_value, y])).stroke();
      context.setLineDash([]);
    }
    if (selected_index !== null) this.highlightPoint(context, theme, selected_index);
  }

  paintLegend(context, theme, namedSeries) {
    const { left, lineHeight } = this.layout;
    let x = left;
    context.textAlign = "left";
    for (const { name, colour } of namedSeries) {
      const label = truncateText(context, name, (this.width - left) / namedSeries.length - 2 * lineHeight);
      context.fillStyle = theme.getColour(colour);
      context.fillRect(x, lineHeight / 2 - 2, 14, 4);
      context.fillStyle = theme.getColour("ink");
      context.fillText(label, x + 19, lineHeight / 2);
      x += context.measureText(label).width + 2 * lineHeight;
    }
  }

  paintAxes(context, theme) {
    const { x_scale, y_scale } = this.data;
    const { left, right, top, bottom, lineHeight } = this.layout;
    context.textAlign = "right";
    y_scale.ticks.forEach((tick, index) => {
      const [, y] = this.getScreenPosition(0, tick);
      context.fillStyle = theme.getColour("band");
      context.fillRect(left, y - 0.5, right - left, 1.5);
      context.fillStyle = theme.getColour(y_scale.title ? "muted" : "ink");
      context.fillText(truncateText(context, y_scale.labels[index], this.width / 3), left - 7, y);
    });
    context.fillStyle = theme.getColour("faint");
    context.fillRect(left, bottom, right - left, 1);
    Object.assign(context, { textAlign: "center", fillStyle: theme.getColour("muted") });
    let minLabelLeft = 0;
    x_scale.ticks.forEach((tick, index) => {
      const [x] = this.getScreenPosition(tick, 0);
      const halfWidth = context.measureText(x_scale.labels[index]).width / 2;
      if (x - halfWidth < minLabelLeft) return;
      context.fillText(x_scale.labels[index], x, bottom + 0.6 * lineHeight);
      minLabelLeft = x + halfWidth + 6;
    });
    context.fillText(x_scale.title, (left + right) / 2, bottom + 1.55 * lineHeight);
    drawRotatedText(context, y_scale.title, lineHeight / 2 - 2, (top + bottom) / 2);
  }

  /** Starts a polyline through `points`, which are in data units. Returns `context`. */
  tracePath(context, points) {
    context.beginPath();
    for (const point of points) context.lineTo(...this.getScreenPosition(...point));
    return context;
  }

  paintSeries(context, theme, { x, y, low, high, style, colour, labels }) {
    const createPoints = (yValues) => yValues.map((value, index) => [x[index], value]);
    const [points, lowPoints, highPoints] = [y, low, high].map(createPoints);
    context.strokeStyle = context.fillStyle = theme.getColour(colour);
    context.lineWidth = LINE_WIDTHS[style] * theme.scale;
    context.globalAlpha = style === "line" ? 0.16 : 0.45;
    if (style === "line" && low.length) this.tracePath(context, [...lowPoints, ...highPoints.toReversed()]).fill();
    else lowPoints.forEach((point, index) => this.tracePath(context, [point, highPoints[index]]).stroke());
    context.globalAlpha = 1;
    if (style === "line" || style === "curve") this.tracePath(context, points).stroke();
    for (const point of points) {
      if (style === "bars") this.tracePath(context, [[this.data.x_scale.low, point[1]], point]).stroke();
      context.beginPath();
      context.arc(...this.getScreenPosition(...point), MARKER_RADII[style] * theme.scale, 0, 2 * Math.PI);
      context.fill();
    }
    Object.assign(context, { fillStyle: theme.getColour("ink"), textAlign: "left" });
    this.paintLabels(context, labels, points);
  }

  /** Draws each label next to its point, unless it would overlap an earlier label. */
  paintLabels(context, labels, points) {
    const visibleBoxes = [];
    labels.forEach((label, index) => {
      const text = truncateText(context, label, this.width / 4);
      const [[x, y], { width }] = [this.getScreenPosition(...points[index]), context.measureText(text)];
      const left = x + 9 + width > this.width ? x - 9 - width : x + 9;
      const isOverlapping = (box) =>
        Math.abs(box.y - y) < 0.7 * this.layout.lineHeight && left < box.right && box.left < left + width;
      if (visibleBoxes.some(isOverlapping)) return;
      visibleBoxes.push({ y, left, right: left + width });
      context.fillText(text, left, y);
    });
  }

  highlightPoint(context, theme, target) {
    const { x, y } = this.points[target];
    Object.assign(context, { strokeStyle: theme.getColour("ink"), lineWidth: 1.5 });
    context.beginPath();
    context.arc(...this.getScreenPosition(x, y), 7 * theme.scale, 0, 2 * Math.PI);
    context.stroke();
  }

  paintOverlay(context, theme) {
    if (this.cursor !== null) this.highlightPoint(context, theme, this.cursor);
  }

  findTargetAt(x, y) {
    if (!this.layout || !this.targetCount) return null;
    const isBarChart = this.data.series[0].style === "bars";
    const distances = this.points.map((point) => {
      const [pointX, pointY] = this.getScreenPosition(point.x, point.y);
      return Math.hypot(isBarChart ? 0 : pointX - x, pointY - y);
    });
    return distances.indexOf(Math.min(...distances));
  }

  findNextTarget([stepX, stepY], isLargeStep) {
    if (!this.targetCount) return null;
    if (this.cursor === null) return this.data.selected_index ?? 0;
    return clamp(this.cursor + (stepX + stepY) * (isLargeStep ? 10 : 1), 0, this.targetCount - 1);
  }

  formatTooltip(target) {
    return this.points[target].tooltip;
  }
}
