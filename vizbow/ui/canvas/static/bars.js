// A histogram of any length. Where a pixel covers several bars, it shows the tallest.

import { clamp } from "./dom.js";
import { getMarkColour } from "./marks.js";
import { Panel } from "./panel.js";

const MIN_VISIBLE_BARS = 16;
const MIN_STRIPE_WIDTH = 3;
const VALUE_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export class BarsPanel extends Panel {
  /** The visible range, in bars. Both values may be fractional. */
  viewStart = 0;
  viewLength = 0;

  get targetCount() {
    return this.data.values.length;
  }

  setData(data, isPickable) {
    const barCount = data.values.length;
    if (barCount !== this.data?.values.length) [this.viewStart, this.viewLength] = [0, barCount];
    super.setData(data, isPickable);
  }

  getNaturalHeight() {
    return 140 * this.board.theme.scale;
  }

  getBarLeft(bar) {
    return ((bar - this.viewStart) / this.viewLength) * this.width;
  }

  /** Returns the index of the largest magnitude in [start, end). */
  findTallestBar(start, end) {
    const { values } = this.data;
    let tallestBar = start;
    for (let bar = start + 1; bar < Math.min(end, values.length); bar++) {
      if (Math.abs(values[bar]) > Math.abs(values[tallestBar])) tallestBar = bar;
    }
    return tallestBar;
  }

  paintContent(context, theme) {
    const { values, sections, labels, bar_colour, selected_index } = this.data;
    const bottom = this.height - (sections.length || labels.length ? 17 * theme.scale : 1);
    const maxValue = this.data.max_value || Math.abs(values[this.findTallestBar(0, values.length)]) || 1;
    const baseline = values.some((value) => value < 0) ? bottom / 2 : bottom;
    this.getBarHeight = (bar) => clamp(values[bar] / maxValue, -1, 1) * (baseline - 2);
    Object.assign(this, { baseline, bottom });
    Object.assign(context, { font: theme.getFont(12), textBaseline: "bottom" });
    this.paintSections(context, theme);

    const barWidth = this.width / this.viewLength;
    context.fillStyle = getMarkColour(bar_colour, 0, theme);
    const drawBar = (bar, x, width) => {
      if (typeof bar_colour !== "string") context.fillStyle = getMarkColour(bar_colour, bar, theme);
      if (values[bar]) context.fillRect(x, baseline, width, -this.getBarHeight(bar));
    };
    if (barWidth < 2) {
      for (let x = 0; x < this.width; x++) drawBar(this.findTargetAt(x), x, 1);
    } else {
      const gap = barWidth > 4 ? barWidth / 10 : 0;
      for (let bar = Math.floor(this.viewStart); bar < this.viewStart + this.viewLength; bar++) {
        drawBar(bar, this.getBarLeft(bar) + gap, barWidth - 2 * gap);
      }
    }
    context.fillStyle = theme.getColour("faint");
    context.fillRect(0, baseline, this.width, 1);
    Object.assign(context, { fillStyle: theme.getColour("muted"), textAlign: "center" });
    this.paintLabels(context, barWidth);
    if (selected_index !== null) this.highlightBar(context, selected_index, theme.getColour("ink"));
    this.stage.classList.toggle("zoomed", this.viewLength < values.length);
  }

  /** Draws every label if all fit, and otherwise every third, ninth, and so on. */
  paintLabels(context, barWidth) {
    const { labels } = this.data;
    const maxWidth = Math.max(0, ...labels.map((label) => Math.min(context.measureText(label).width, 90)));
    const stride = 3 ** Math.max(0, Math.ceil(Math.log((0.7 * maxWidth + 4) / barWidth) / Math.log(3)));
    for (let bar = 0; bar < labels.length; bar += stride) {
      const width = Math.min(context.measureText(labels[bar]).width, stride * barWidth - 4);
      context.fillText(labels[bar], Math.max(this.getBarLeft(bar + 0.5), width / 2), this.height, width);
    }
  }

  paintSections(context, theme) {
    const { sections } = this.data;
    const isSingleCell = sections.length === 1 && sections[0].cell_count === 1;
    let [firstBar, stripeIndex] = [0, 0];
    for (const { name, bar_count, cell_count } of sections) {
      const [left, right] = [this.getBarLeft(firstBar), this.getBarLeft(firstBar + bar_count)];
      const cellWidth = (right - left) / cell_count;
      context.fillStyle = theme.getColour("band");
      for (let cell = 0; cell < cell_count && !isSingleCell && cellWidth >= MIN_STRIPE_WIDTH; cell++) {
        if (stripeIndex++ % 2 === 0) context.fillRect(left + cell * cellWidth, 0, cellWidth, this.bottom);
      }
      context.fillStyle = theme.getColour("muted");
      context.fillRect(left, this.bottom, 1, this.height);
      const [textLeft, textRight] = [Math.max(left, 0) + 5, Math.min(right, this.width)];
      if (context.measureText(name).width < textRight - textLeft) context.fillText(name, textLeft, this.height);
      firstBar += bar_count;
    }
  }

  highlightBar(context, bar, colour) {
    const width = Math.max(this.width / this.viewLength, 2);
    const x = this.getBarLeft(bar + 0.5) - width / 2;
    context.fillStyle = colour;
    context.globalAlpha = 0.16;
    context.fillRect(x, 0, width, this.bottom);
    context.globalAlpha = 1;
    if (width <= 3) context.fillRect(x, this.baseline, width, -this.getBarHeight(bar));
    context.fillRect(x, this.bottom, width, 3);
  }

  paintOverlay(context, theme) {
    const bars = this.cursor === null ? this.highlights.keys() : [this.cursor];
    for (const bar of bars) this.highlightBar(context, bar, theme.getColour("ink"));
  }

  getZoomAnchor() {
    return [this.cursor === null ? this.width / 2 : this.getBarLeft(this.cursor + 0.5)];
  }

  findTargetAt(x) {
    if (!this.targetCount) return null;
    const getBarAt = (pixel) => Math.floor(this.viewStart + (pixel / this.width) * this.viewLength);
    return this.findTallestBar(clamp(getBarAt(x), 0, this.targetCount - 1), getBarAt(x + 1));
  }

  /** A horizontal step finds the next nonzero bar, and a vertical one the tallest visible bar. */
  findNextTarget([stepX], isLargeStep) {
    const { values } = this.data;
    if (this.cursor === null || !stepX) {
      return this.findTallestBar(Math.floor(this.viewStart), this.viewStart + this.viewLength);
    }
    let bar = this.cursor + stepX * (isLargeStep ? Math.ceil(this.viewLength / 20) : 1);
    while (values[bar] === 0) bar += stepX;
    if (values[bar] === undefined) return this.cursor;
    const left = this.getBarLeft(bar);
    this.panView(clamp(left, 0, this.width * 0.95) - left);
    return bar;
  }

  formatTooltip(bar) {
    const { values, sections, labels, unit } = this.data;
    let [label, offset] = [labels[bar] || `${unit} ${bar}`, bar];
    for (const { name, bar_count, cell_count } of sections) {
      if (offset >= 0 && offset < bar_count) {
        const barsPerCell = bar_count / cell_count;
        const cellText = cell_count > 1 ? `, cell ${Math.floor(offset / barsPerCell) + 1}` : "";
        label = `${name}${cellText}, ${unit} ${offset % barsPerCell}`;
      }
      offset -= bar_count;
    }
    return `${label}: ${VALUE_FORMAT.format(values[bar])}`;
  }

  zoomView(factor, x) {
    const length = clamp(this.viewLength / factor, Math.min(MIN_VISIBLE_BARS, this.targetCount), this.targetCount);
    this.setViewRange(this.viewStart + (x / this.width) * (this.viewLength - length), length);
  }

  panView(dx) {
    if (dx) this.setViewRange(this.viewStart - (dx / this.width) * this.viewLength, this.viewLength);
  }

  setViewRange(start, viewLength) {
    for (const panel of this.board.getSynchronisedBars(this)) {
      Object.assign(panel, { viewStart: clamp(start, 0, this.targetCount - viewLength), viewLength });
      panel.repaintContent(true);
    }
  }
}
