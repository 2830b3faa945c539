// What the server sends. Points are in the scan's frame, except those of a Drawing.

type Vector = [number, number, number];
type Pixel = [number, number];
type Rotation = [Vector, Vector, Vector];
type Ray = { origin: Vector; direction: Vector };

/** `review/surface.py`. The frames are 3 by 4, in rows. */
interface Drawing {
  vertices: Float32Array;
  normals: Int8Array;
  triangles: Int32Array;
  colors?: Uint8Array;
  uv?: Float32Array;
  runs: [image: number, triangles: number][];
  frame: Float64Array;
  inverse: Float64Array;
  reach: number;
  simplified: boolean;
}

interface Marker {
  name: string;
  point: Vector;
  /** A key of the legend: seen, covered, outside, manual, hidden or hint. */
  kind: string;
  /** What the pointer shows beside it. */
  label: string;
  flagged?: boolean;
  /** In the scan's unit. */
  radius?: number | null;
}

interface Command {
  /** As `keyOf` in commands.js spells them. The first is the one that is shown. */
  keys: string[];
  label: string;
  run: (byKey: boolean) => unknown;
  enabled?: () => boolean;
  pressed?: () => boolean;
  /** Whether holding the key repeats it. */
  repeats?: boolean;
}

/** `review/states.py`. Each array has an entry for each of the study's landmarks. */
interface Fit {
  points: (Vector | null)[];
  kinds: string[];
  /** In mm. */
  radii: (number | null)[];
  dense: Float64Array;
  observed: Uint8Array;
  mmPerUnit: number;
  scaleSource: string;
  /** From the scan to the mean face, 3 by 4. */
  pose: number[];
}

/** A failed scan has no fit. */
interface State extends Partial<Fit> {
  id: string;
  version: string;
  /** Changes when the scan's file does. */
  content: string;
  status: string;
  reasons: string[];
  /** Whether pointing out the face may answer a reason. */
  lost: boolean;
  flagged: string[];
  notes: string[];
  decision: { verdict: string; note: string; by: string; at: string; outdated: boolean } | null;
  hinted: boolean;
  units: number | null;
}

/** Which part of which scan is shown, and in what frame. */
interface Scope {
  id: string;
  pose: number[] | null;
  whole: boolean;
}

/** `review/queue.py`. */
interface Row {
  id: string;
  /** What stands for the id in the address, since browsers keep their history and may send it away. */
  number: number;
  rank: number[];
  status: string;
  verdict: string;
  note: string;
  headings: string[];
  corrected: boolean;
  /** Whether it has needed a look since the server started. */
  doubtful: boolean;
}

/** `Study.open`. */
interface Study {
  landmarks: [name: string, term: string, definition: string][];
  triangles: Int32Array;
  /** The landmarks on the mean face, if the model is at hand, and the three that find a face. */
  places: [string, Vector][];
  hints: [name: string, prompt: string][];
  place: { id: string | null; filter: string | null };
}
