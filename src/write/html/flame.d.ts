// The data that write/html.c puts in a profile's page.

// Functions, and sites (a function at one line), are numbered from 2: 0 is the root, and 1 stands
// for the nodes that were folded.
interface PageData {
  time?: string;
  duration: number; // nanoseconds, as are all times
  filters: string[]; // the flags that narrowed the profile
  warningCount: number;
  commands: string[][];
  sources?: SourceData[]; // with --embed-source
  shownType: number;
  tick: number; // the unit of the samples' times; 0 when they have none
  hasOneStart: boolean; // whether an offset means the same moment in every input
  foldedCount: number;
  // For each node, in depth-first order: its site, and how far above a child of the last it is.
  nodeSites: number[];
  nodeClimbs: number[];
  sites: number[]; // threes: the function, less the previous site's; a file; a line
  files: string[];
  functions: [name: string, object: string, file: string][];
  shortNames: string[]; // for each function; "" when its name is short already
  labels: [key: string, value: string][]; // numbered from 1
  sets: number[]; // the labels of each set, and then 0
  types: TypeData[];
  timeline?: TimelineData;
}

interface SourceData {
  name: string;
  file: string;
  lines: [number, string][];
}

interface TypeData {
  name: string;
  unit: string;
  dimension: "count" | "bytes" | "time";
  scale: number; // from the unit to bytes or nanoseconds
  declared?: number; // the total that a histogram's header states
  rows: RowsData;
  base?: RowsData;
  whole?: RowsData; // what the filters of stacks began with
}

// Columns, in order of time. A node or a tick is given less the previous row's.
interface RowsData {
  nodes: number[];
  sets?: number[];
  ticks?: number[]; // -1 for no time
  values: number[];
  flat?: number[]; // with `cum`: each function's true sum, when nodes were folded
  cum?: number[];
}

interface TimelineData {
  heap: number[]; // pairs: a time, and the live bytes from then on
  processes?: { pid: number; name: string; depth: number; exit?: number }[];
  waits?: number[]; // fours: a thread, a start, a length, and the time waited in it
  hasJoinedWaits?: boolean;
}

// From one time up to, but without, another.
type Stretch = [number, number];

// All that a reader has chosen. It is kept in the page's address.
interface View {
  tab: string;
  type: number;
  inverted: boolean;
  base: boolean; // widths are the baseline's
  full: boolean; // names are not shortened
  merged: number; // the function whose calls are merged, or 0
  chosen: number; // the function whose details are shown, or 0
  zoom: number[]; // the functions from below the root to the zoomed frame
  search: string;
  sort: string; // a column's key, after "-" when reversed
  where: number[]; // labels
  stretch: Stretch | null; // the selected time
  sight: Stretch | null; // the time that the timeline is zoomed to
}

// Changes the view. Back undoes a step; a detail replaces the place in the history that it is in.
type Change = (changes: Partial<View>, kind?: "step" | "detail") => void;
