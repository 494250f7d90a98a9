// A grid of shaded cells. Matrices of one canvas that have equal labels share their view and cursor.
// Pairs are in the order (column, row), so axis 0 is horizontal.

import { clamp } from "./dom.js";
import { Panel } from "./panel.js";
import { drawRotatedText, truncateText } from "./text.js";

const MIN_VISIBLE_CELLS = 8;
const NEGATIVE_COLOUR = "#e07b1f";
const POSITIVE_COLOUR = "#2f74dd";

export class MatrixPanel extends Panel {
  get targetCount() {
    return this.data.values.length;
  }

  /** The numbers of columns and rows. `viewStart` and `viewLength` give the visible ranges. */
  get shape() {
    return [this.data.column_labels.length, this.data.row_labels.length];
  }

  get synchronisedPanels() {
    return this.board.panels.filter((panel) => panel.labelsKey === this.labelsKey);
  }

  setData(data, isPickable) {
    const labelsKey = JSON.stringify([data.column_labels, data.row_labels]);
    super.setData({ ...data, targets: true }, isPickable);
    if (labelsKey !== this.labelsKey) Object.assign(this, { labelsKey, viewStart: [0, 0], viewLength: this.shape });
  }

  /** Reserves margins for the labels, divides the remainder into cells, and returns the height used. */
  updateLayout(maxHeight = Math.max(0.6 * innerHeight, 400)) {
    const { scale, getFont } = this.board.theme;
    const { row_labels, column_labels } = this.data;
    const context = this.contentCanvas.getContext("2d");
    context.font = getFont(12);
    const measureLabels = (labels) => Math.max(...labels.map((label) => context.measureText(label).width));
    const lineHeight = 18 * scale;
    const maxLabelWidth = Math.min((this.shape[1] > 6 ? 0.24 : 0.3) * this.width, 130 * scale);
    const leftMargin = lineHeight + Math.min(measureLabels(row_labels), maxLabelWidth) + 6;
    const cellWidth = Math.min((this.width - leftMargin - 2) / this.viewLength[0], 110 * scale);
    const isRotated = measureLabels(column_labels) > cellWidth - 3;
    const angle = cellWidth > 36 * scale ? 0.5 : cellWidth > 16 * scale ? 0.9 : Math.PI / 2;
    const columnLabelWidth = Math.min(measureLabels(column_labels), maxLabelWidth);
    const bottomMargin = lineHeight + (isRotated ? columnLabelWidth * Math.sin(angle) + 12 : lineHeight);
    const cellHeight = Math.min(cellWidth, 46 * scale, (maxHeight - bottomMargin - 2) / this.viewLength[1]);
    const cellSize = [Math.min(cellWidth, 2.4 * cellHeight), cellHeight];
    const labelAngle = isRotated ? angle : 0;
    this.layout = { leftMargin, bottomMargin, lineHeight, labelAngle, columnLabelWidth, cellSize };
    return cellHeight * this.viewLength[1] + bottomMargin + 2;
  }

  getNaturalHeight() {
    return this.updateLayout();
  }

  getScreenPosition(column, row) {
    const { leftMargin, cellSize } = this.layout;
    return [leftMargin + (column - this.viewStart[0]) * cellSize[0], 2 + (row - this.viewStart[1]) * cellSize[1]];
  }

  unravelIndex(target) {
    return [target % this.shape[0], Math.floor(target / this.shape[0])];
  }

  getVisibleIndices(axis) {
    return Array.from({ length: this.viewLength[axis] }, (_, offset) => this.viewStart[axis] + offset);
  }

  formatValue(value) {
    const magnitude = Math.round(Math.abs(value));
    return `${this.data.signed && magnitude ? (value > 0 ? "+" : "−") : ""}${magnitude}`;
  }

  fillCell(context, theme, shade, ...box) {
    context.fillStyle = theme.getColour("band");
    context.fillRect(...box);
    context.fillStyle = shade < 0 ? NEGATIVE_COLOUR : POSITIVE_COLOUR;
    context.globalAlpha = Math.abs(shade);
    context.fillRect(...box);
    context.globalAlpha = 1;
  }

  paintContent(context, theme) {
    this.updateLayout(this.height);
    const { values, shades, annotations, selected_index } = this.data;
    const [width, height] = this.layout.cellSize;
    const gap = height > 9 ? 1 : 0;
    const fontSize = Math.min(13, width / 1.9 / theme.scale, height / 1.3 / theme.scale);
    const isAnnotated = annotations.length && height > 32 * theme.scale && width > 42 * theme.scale;
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    for (const row of this.getVisibleIndices(1)) {
      for (const column of this.getVisibleIndices(0)) {
        const [index, [x, y]] = [row * this.shape[0] + column, this.getScreenPosition(column, row)];
        this.fillCell(context, theme, shades[index], x, y, width - gap, height - gap);
        if (fontSize < 8 || !(values[index] || annotations.length)) continue;
        const textColour = shades[index] > 0.8 ? "#fff" : shades[index] < -0.8 ? "#14181f" : "ink";
        Object.assign(context, { font: theme.getFont(fontSize), fillStyle: theme.getColour(textColour) });
        context.fillText(this.formatValue(values[index]), x + width / 2, y + height * (isAnnotated ? 0.36 : 0.5));
        context.font = theme.getFont(10.5);
        if (isAnnotated) context.fillText(annotations[index], x + width / 2, y + height * 0.7);
      }
    }
    this.paintLabels(context, theme);
    if (selected_index !== null) this.outlineCell(context, selected_index, theme.getColour("ink"), 2.5);
    this.stage.classList.toggle("zoomed", this.viewLength[0] < this.shape[0]);
  }

  paintLabels(context, theme) {
    const { leftMargin, bottomMargin, lineHeight, labelAngle, columnLabelWidth, cellSize } = this.layout;
    const viewEnd = this.viewStart.map((start, axis) => start + this.viewLength[axis]);
    const [right, bottom] = this.getScreenPosition(...viewEnd);
    const fontSize = clamp(cellSize[1] / theme.scale - 1, 10, 12);
    const stride = Math.ceil((fontSize * theme.scale) / cellSize[1]);
    const isLabelled = (index) => index % stride === 0;
    Object.assign(context, { font: theme.getFont(fontSize), fillStyle: theme.getColour("ink") });
    context.textAlign = "right";
    for (const row of this.getVisibleIndices(1).filter(isLabelled)) {
      const label = truncateText(context, this.data.row_labels[row], leftMargin - lineHeight - 6);
      context.fillText(label, leftMargin - 6, this.getScreenPosition(0, row + 0.5)[1]);
    }
    context.textAlign = labelAngle ? "right" : "center";
    for (const column of this.getVisibleIndices(0).filter(isLabelled)) {
      const [x] = this.getScreenPosition(column + 0.5, 0);
      const maxWidth = labelAngle ? columnLabelWidth : cellSize[0] - 3;
      const label = truncateText(context, this.data.column_labels[column], maxWidth);
      if (labelAngle) drawRotatedText(context, label, x + (labelAngle < 1 ? cellSize[0] / 5 : 0), bottom + 7, labelAngle);
      else context.fillText(label, x, bottom + lineHeight / 2);
    }
    Object.assign(context, { font: theme.getFont(12), fillStyle: theme.getColour("muted") });
    context.textAlign = "center";
    context.fillText(this.data.column_title, (leftMargin + right) / 2, bottom + bottomMargin - lineHeight / 2);
    drawRotatedText(context, this.data.row_title, lineHeight / 2 - 2, bottom / 2);
  }

  outlineCell(context, target, colour, lineWidth) {
    const [column, row] = this.unravelIndex(target);
    if (!this.getVisibleIndices(0).includes(column) || !this.getVisibleIndices(1).includes(row)) return;
    Object.assign(context, { strokeStyle: colour, lineWidth });
    context.strokeRect(...this.getScreenPosition(column, row), ...this.layout.cellSize.map((side) => side - 1));
  }

  paintOverlay(context, theme) {
    const [target] = this.cursor === null ? this.highlights.keys() : [this.cursor];
    const [x, y] = this.getScreenPosition(...this.unravelIndex(target));
    const { leftMargin, cellSize } = this.layout;
    context.fillStyle = theme.getColour("faint");
    context.globalAlpha = 0.5;
    context.fillRect(leftMargin, y, this.viewLength[0] * cellSize[0], cellSize[1]);
    context.fillRect(x, 2, cellSize[0], this.viewLength[1] * cellSize[1]);
    context.globalAlpha = 1;
    this.outlineCell(context, target, theme.getColour("ink"), 1.5);
  }

  moveCursor(target) {
    super.moveCursor(target);
    if (this.cursor === null) return;
    for (const panel of this.synchronisedPanels.filter((panel) => panel !== this)) {
      panel.highlights = new Map([[target, 1]]);
      panel.repaintOverlay();
    }
  }

  getZoomAnchor() {
    const viewCentre = this.viewStart.map((start, axis) => start + this.viewLength[axis] / 2);
    const target = this.cursor ?? this.data.selected_index;
    const anchor = target === null ? viewCentre : this.unravelIndex(target).map((index) => index + 0.5);
    return this.getScreenPosition(...anchor);
  }

  findTargetAt(x, y) {
    if (!this.layout) return null;
    const { leftMargin, cellSize } = this.layout;
    const offsets = [(x - leftMargin) / cellSize[0], (y - 2) / cellSize[1]].map(Math.floor);
    if (offsets.some((offset, axis) => offset < 0 || offset >= this.viewLength[axis])) return null;
    return (this.viewStart[1] + offsets[1]) * this.shape[0] + this.viewStart[0] + offsets[0];
  }

  findNextTarget(direction, isLargeStep) {
    const cell = this.unravelIndex(this.cursor ?? this.data.selected_index ?? 0);
    const stride = this.cursor === null ? 0 : isLargeStep ? 10 : 1;
    const nextCell = cell.map((index, axis) => clamp(index + direction[axis] * stride, 0, this.shape[axis] - 1));
    const starts = nextCell.map((index, axis) => clamp(this.viewStart[axis], index - this.viewLength[axis] + 1, index));
    this.setViewRange(starts, this.viewLength);
    return nextCell[1] * this.shape[0] + nextCell[0];
  }

  formatTooltip(target) {
    const { row_labels, column_labels, row_title, column_title, values, annotations, unit } = this.data;
    const [column, row] = this.unravelIndex(target);
    const value = `${this.formatValue(values[target])}${unit}${annotations.length ? ` (${annotations[target]})` : ""}`;
    return `${row_title} ${row_labels[row]}, ${column_title} ${column_labels[column]}: ${value}`;
  }

  zoomView(factor, x, y) {
    const lengths = this.shape.map((count, axis) =>
      clamp(Math.round(this.viewLength[axis] / factor), Math.min(MIN_VISIBLE_CELLS, count), count),
    );
    const { leftMargin, cellSize } = this.layout;
    const anchorOffsets = [(x - leftMargin) / cellSize[0], y / cellSize[1]];
    const shifts = anchorOffsets.map((offset, axis) => offset * (1 - lengths[axis] / this.viewLength[axis]));
    this.setViewRange(this.viewStart.map((start, axis) => Math.round(start + shifts[axis])), lengths);
  }

  panView(...offsets) {
    // The view moves by whole cells, so the fractional remainder is added to the next drag event.
    const shifts = offsets.map((offset, axis) => (this.panRemainder?.[axis] ?? 0) - offset / this.layout.cellSize[axis]);
    this.panRemainder = shifts.map((shift) => shift % 1);
    this.setViewRange(this.viewStart.map((start, axis) => start + Math.trunc(shifts[axis])), this.viewLength);
  }

  setViewRange(starts, viewLength) {
    const viewStart = starts.map((start, axis) => clamp(start, 0, this.shape[axis] - viewLength[axis]));
    if (`${viewStart} ${viewLength}` === `${this.viewStart} ${this.viewLength}`) return;
    for (const panel of this.synchronisedPanels) Object.assign(panel, { viewStart, viewLength }).repaintContent(true);
  }
}
