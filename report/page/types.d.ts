// The report as docs/reports.md describes it, as far as the page reads it.

interface Place {
  kind: string;
  name: string;
  file: string;
  line: number;
}

interface Path extends Place {
  parent: number | null;
  totals: Record<string, number>;
  values: Record<string, number[]>;
}

interface Diagnosed extends Place {
  path: number;
  cause: string | null;
  core_seconds: number;
  basis: string;
}

interface Finding extends Diagnosed {
  cause: string;
  thread: number | null;
  evidence: string;
  advice: string;
}

interface Region extends Diagnosed {
  calls: number;
  seconds: number;
  full_cores: number | null;
  cores: number | null;
  way: string | null;
  reason: string | null;
  curve: Point[];
}

interface Point {
  cores: number;
  speedup: number;
  source: string;
}

interface Job {
  command: string;
  started: boolean;
  killed: boolean;
  status?: number | null;
  signal?: number | null;
  core_seconds: number;
}

interface Lane extends Record<"cores" | "mpi" | "serial", number[]> {
  spans: number[][]; // each is a path, its first slice, and the slice after its last
}

interface Timeline extends Record<"cores" | "claimed" | "jobs" | "waiting" | "mpi" | "serial", number[]> {
  step: number;
  lanes: Lane[];
}

interface Efficiency {
  parallel: number;
  load_balance: number;
  communication: number;
  mpi?: Efficiency | null;
}

interface Table {
  title: string;
  notes: string[];
  columns: string[];
  texts: number;
  rows: string[][];
}

interface Report {
  source: string;
  command: string[];
  profiled: boolean;
  traced: boolean;
  partial: boolean;
  core_per_thread: number;
  seconds: number;
  thread_seconds: number;
  notes: string[];
  efficiency: Efficiency | null;
  balance: {lent_core_seconds: number, borrowed_core_seconds: number, saved_seconds: number, text: string} | null;
  uses: {key: string, title: string, seconds: number}[];
  findings: Finding[];
  regions: Region[];
  metrics: {key: string, title: string, unit: string, meaning: string, use: string | null, total: number | null}[];
  processes: {name: string, host: string, rank: number, mpi: boolean, coordinates: number[] | null}[];
  threads: {process: number, number: number}[];
  paths: Path[];
  grid: {sizes: number[], source: string} | null;
  timeline: {began: number, detail: Timeline};
  decisions: {at: number, region: number, rank: number, cores: number, way: string, reason: string}[];
  ranks: {rank: number, jobs: Job[] | null}[];
  memory: Table[]; // laid out as tables, unlike in the JSON report
}

// A row of one of the three panes.
interface Item {
  label: string;
  hint: string;
  parent: Item | null;
  children: Item[];
  open: boolean;
}

interface MetricItem extends Item {
  keys: string[];
  unit: string;
  colour: string;
}

interface PathItem extends Item {
  index: number;
  detail: string;
}

interface SystemItem extends Item {
  threads: number[];
}

interface Cell {
  x: number;
  y: number;
  item: SystemItem;
}

interface Plane {
  caption: string;
  first: number; // the number of its first column
  cells: Cell[];
}

// The timeline's slices from one up to, but not including, another.
interface Slices {
  from: number;
  to: number;
}

// Where a finding lies on the timeline.
interface Focus extends Slices {
  text: string;
  marks: boolean[][]; // by lane and slice
  firstLane: number;
}
