// The types of chart.js.

// The size of a chart, and the edges of the area within its axes, in pixels from its top left corner.
type Frame = Record<"width" | "height" | "left" | "right" | "top" | "bottom", number>;

interface Axis {
  low: number;
  high: number;
  ticks: number[];
  format: (value: number) => string;
  transform?: (value: number) => number; // Math.log makes the axis logarithmic
  title?: string;
  grid?: boolean; // for an x axis; a y axis always has grid lines
  labelEvery?: number; // for an x axis that has no room to label each tick
}

interface Chart {
  svg: Element;
  x: (value: number) => number;
  y: (value: number) => number;
}

interface Series {
  colour: string; // the name of a CSS variable
  style: "curve" | "points" | "dashed" | "trace" | "area"; // a curve has a line and markers, a trace only a line
  marker?: number;
}
