// The canvas component: a grid of panels, and the links between bars and scenes.

import { BarsPanel } from "./bars.js";
import { BoxPanel } from "./box.js";
import { ChartPanel } from "./chart.js";
import { appendElement, PAINTED_EVENT, PREVIEW_EVENT, readTheme } from "./dom.js";
import { recordPositions, slidePanels } from "./layout_animation.js";
import { MapPanel } from "./map.js";
import { MatrixPanel } from "./matrix.js";
import { unpackPayload } from "./payload.js";
import { ScenePanel } from "./scene.js";

const PANEL_CLASSES = {
  Scene: ScenePanel, BoxScene: BoxPanel, Bars: BarsPanel, Chart: ChartPanel, Matrix: MatrixPanel, ImageMap: MapPanel,
};

class Board {
  panels = [];
  bitmapCache = new Map();

  constructor(parent) {
    this.element = appendElement(parent, "div", "board");
    this.resizeObserver = new ResizeObserver(() => requestAnimationFrame(() => this.updateLayout()));
    this.resizeObserver.observe(this.element);
    this.handlePreview = ({ detail }) => {
      if (detail.canvasKey === this.options?.key) this.showPayload(detail.payload ?? this.pagePayload);
    };
    addEventListener(PREVIEW_EVENT, this.handlePreview);
  }

  removeListeners() {
    this.resizeObserver.disconnect();
    removeEventListener(PREVIEW_EVENT, this.handlePreview);
  }

  async showPayload(payload) {
    this.latestPayload = payload;
    const { panels, ...newOptions } = await unpackPayload(payload, this.bitmapCache);
    if (this.latestPayload !== payload) return;
    const shouldScroll = newOptions.scroll_token > (this.options?.scroll_token ?? 0);
    const options = (this.options = { ...this.options, ...newOptions });
    const previousPositions = recordPositions(this.panels);
    const mismatchIndex = this.panels.findIndex((panel, index) => panel.data.kind !== panels[index]?.kind);
    if (mismatchIndex >= 0) for (const panel of this.panels.splice(mismatchIndex)) panel.removeElements();
    panels.forEach((data, index) => {
      this.panels[index] ??= new PANEL_CLASSES[data.kind](this, index);
      this.panels[index].highlights = null;
      this.panels[index].setData(data, options.pickable);
    });
    this.element.classList.toggle("gallery", options.tile_width > 0);
    this.element.style.gridTemplateColumns = !options.columns.length
      ? `repeat(auto-fill, minmax(min(${options.tile_width / 15}rem, 100%), 1fr))`
      : options.columns.map((fraction) => `minmax(0, ${fraction}fr)`).join(" ");
    this.updateLayout();
    slidePanels(this.panels, previousPositions);
    if (shouldScroll) this.element.scrollIntoView({ block: "nearest" });
    dispatchEvent(new CustomEvent(PAINTED_EVENT, { detail: this.element }));
  }

  /** Reads every width before it sets any height, so that the browser reflows only once. */
  updateLayout() {
    if (!this.options || !this.element.isConnected) return;
    this.theme = readTheme(this.element);
    const { tile_width, height } = this.options;
    const fixedHeight = height > 0 && height < 1 ? Math.max(height * innerHeight, 100) : height;
    for (const panel of this.panels) panel.width = panel.stage.clientWidth;
    for (const panel of this.panels) {
      panel.height = Math.round(fixedHeight || (tile_width ? 0.8 * panel.width : panel.getNaturalHeight()));
      panel.stage.style.height = `${panel.height}px`;
      panel.repaintContent();
    }
  }

  /** Returns `barsPanel`, and the unlabelled histograms of the same length. */
  getSynchronisedBars(barsPanel) {
    const isSynchronised = (panel) =>
      panel instanceof BarsPanel && panel.targetCount === barsPanel.targetCount && !panel.data.labels.length;
    return this.panels.filter((panel) => panel === barsPanel || isSynchronised(panel));
  }

  /** Highlights the features of the bar under the cursor of `source`, or the bars of the feature. */
  updateHighlights(source) {
    for (const panel of this.panels) panel.highlights = null;
    const { cursor } = source;
    if (cursor !== null && source instanceof BarsPanel) {
      for (const panel of this.getSynchronisedBars(source)) {
        const { links } = panel.data;
        panel.highlights = new Map([[cursor, 1]]);
        if (!links) continue;
        const groupIndex = Math.floor(cursor / links.group_size);
        const scene = this.panels[links.scene_index];
        scene.highlights = findLinks(groupIndex, links.bar_indices, links.target_indices, links.weights, 1);
      }
    } else if (cursor !== null) {
      for (const panel of this.panels.filter(({ data }) => data.links?.scene_index === source.index)) {
        const { target_indices, bar_indices, weights, group_size } = panel.data.links;
        panel.highlights = findLinks(cursor, target_indices, bar_indices, weights, group_size);
      }
    }
    for (const panel of this.panels) panel.repaintOverlay();
  }

  focusNeighbour(panel, [dx, dy]) {
    const { offsetLeft, offsetTop } = panel.element;
    const isInDirection = ({ element }) =>
      element.offsetLeft === offsetLeft && (element.offsetTop - offsetTop) * dy > 0;
    const verticalNeighbour = dy > 0 ? this.panels.find(isInDirection) : this.panels.findLast(isInDirection);
    (dy ? verticalNeighbour : this.panels[panel.index + dx])?.stage.focus();
  }
}

/** Maps each destination of `sourceIndex`, times `stride`, to its weight relative to the largest. */
function findLinks(sourceIndex, sources, destinations, weights, stride) {
  const links = [...sources.keys().filter((link) => sources[link] === sourceIndex)];
  const maxWeight = links.reduce((maximum, link) => Math.max(maximum, weights[link]), 0);
  return new Map(links.map((link) => [destinations[link] * stride, weights[link] / maxWeight]));
}

export default function renderBoard({ data, parentElement, setTriggerValue }) {
  const board = (parentElement.board ??= new Board(parentElement));
  board.reportPick = (...indices) => setTriggerValue("pick", indices);
  board.reportBox = (box) => setTriggerValue("box", box);
  board.pagePayload = data;
  board.showPayload(data);
  return () => parentElement.host.isConnected || board.removeListeners();
}
