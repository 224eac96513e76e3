// `make types` writes this file from perturber/ui/messages/, where the fields are explained.

export type State = Record<string, string | number | null>;

export interface Failure {
  error: string;
}

export interface Bar {
  label: string;
  text: string;
  length: number;
  mark: number | null;
  colour: string;
}

export interface DrawnBox {
  box: [number, number, number, number];
  text: string;
  colour: string;
}

export interface Depiction {
  basis: string;
  key: string;
  measures: Bar[];
  classes: Bar[];
  remark: string;
  boxes: DrawnBox[];
  reference_box: [number, number, number, number] | null;
  overlay: string;
  share_seen: number;
  is_stand_in: boolean;
}

export interface NearPhoto {
  url: string;
  name: string;
  number: number | null;
  distance: number;
}

export interface Row {
  model: string;
  layer: string | null;
  channels: number[];
  prompts: string[];
}

export interface Pixels {
  method: string;
  pooling: "sum" | "negative-sum" | "l2";
  label: string;
  neuron: number | null;
  outline: boolean;
}

export interface View {
  rows: [Row, Row];
  scores: "probability" | "logit";
  parametrisation: "fourier" | "pixel";
  direction: "max" | "min";
  hidden: ("scene" | "controls" | "neurons" | "predictions")[];
  saved: string | null;
  pixels: Pixels | null;
}

export interface Request {
  type: string;
  id?: number | null;
}

export interface CancelRequest {
  type: "cancel";
  id?: number | null;
  of: string;
}

export interface ViewRequest {
  type: string;
  id?: number | null;
  state: State;
  view: View;
}

export interface FrameSpec {
  state: State;
  saved: string | null;
}

export interface Range {
  name: string;
  low: number | string;
  high: number | string;
}

export interface Progress {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
}

export interface FrameRequest {
  type: "frame";
  id?: number | null;
  state: State;
  view: View;
  quick?: boolean;
  pinned?: FrameSpec | null;
}

export interface TopClass {
  index: number;
  label: string;
  probability: number;
  logit: number;
}

export interface RowAnswer {
  kind: "classes" | "labels" | "prompts" | "embedding" | "boxes" | "mask";
  measures: ("probability" | "iou" | "distance")[];
  heading: string;
  rule: string;
  is_number: boolean;
  depiction: Depiction | null;
  share_seen: number;
  top: TopClass[];
  truth: string | null;
  right: boolean | null;
  layers: string[];
  slower: boolean;
  size: [number, number];
  peaks: (number | null)[];
  scales: number[];
}

export interface ShownStimulus {
  classes: string[];
  truth: string | null;
  rule: string;
}

export interface SceneRequest {
  type: "scene";
  id?: number | null;
  state: State;
  view: View;
}

export interface SceneReply {
  link: string;
  difference: string | null;
  stimulus: ShownStimulus | null;
  without_effect: Record<string, string>;
  ignored: string[];
  searched: string[];
  occluder_width: number;
}

export interface FrameReply {
  link: string;
  difference: string | null;
  stimulus: ShownStimulus | null;
  without_effect: Record<string, string>;
  ignored: string[];
  searched: string[];
  occluder_width: number;
  view: View;
  related: boolean;
  approximate: boolean[];
  rows: RowAnswer[];
  truth_problem: string;
}

export interface StatusRequest {
  type: "status";
  id?: number | null;
}

export interface StatusReply {
  text: string;
  share: number | null;
  notices: string[];
  slower: string[];
}

export interface NeighboursRequest {
  type: "neighbours";
  id?: number | null;
  state: State;
  view: View;
}

export interface NeighboursReply {
  rows: NearPhoto[][];
}

export interface AttackRequest {
  type: "attack";
  id?: number | null;
  state: State;
  model: string;
  prompts?: string[];
  target?: string;
  norm: "linf" | "l2";
  eps: number;
  leave_group?: boolean;
  until_success?: boolean;
}

export interface AttackReply {
  overlay: string | null;
  outcome: string;
  remark: string;
  succeeded: boolean;
  could_leave_group: boolean;
  over: boolean;
  running: boolean;
  afresh: boolean;
}

export interface PicturesRequest {
  type: "pictures";
  id?: number | null;
  wanted: [string, string, number, "fourier" | "pixel", "max" | "min"][][];
}

export interface PicturesReply {
  wish: [string, string, number, "fourier" | "pixel", "max" | "min"];
  url: string;
  done: number;
  dead: boolean;
  photo: boolean;
  no_gradient: boolean;
}

export interface ChangesRequest {
  type: "changes";
  id?: number | null;
  models: [string, string];
  now: FrameSpec;
  pinned?: FrameSpec | null;
}

export interface Changes {
  drift: Record<string, number | null>;
  overall: [string, number, number][];
  layers: Record<string, [string, number, number][]>;
}

export interface ChangesReply {
  moved: Changes[];
  between: Changes | null;
}

export interface PortraitRequest {
  type: "portrait";
  id?: number | null;
  model: string;
  layer: string;
  channel: number;
  relu?: boolean;
  now: FrameSpec;
}

export interface Thumbnail {
  url: string;
  caption: string;
  file: string;
}

export interface ResponseHistogram {
  counts: number[];
  ends: [string, string];
  frame: number;
  caption: string;
}

export interface PortraitReply {
  frames: Thumbnail[];
  photos: Record<string, Thumbnail[]>;
  histogram: ResponseHistogram | null;
  key: string;
}

export interface IndexingRequest {
  type: "indexing";
  id?: number | null;
  models: string[];
}

export interface IndexProgress {
  done: number;
  total: number;
  finished: boolean;
  problems: string[];
  passed_over: number;
  failure: string | null;
}

export interface IndexingReply {
  shelves: Record<string, IndexProgress>;
}

export interface PlotRequest {
  type: string;
  id?: number | null;
  state: State;
  view: View;
  factors: Range[];
  measure: string;
  track?: string;
  place?: 0 | 1;
}

export interface SweepRequest {
  type: "sweep";
  id?: number | null;
  state: State;
  view: View;
  factors: Range[];
  measure: string;
  track?: string;
  place?: 0 | 1;
}

export interface SweepReply {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  figure: unknown;
  values: Record<string, (number | string | null)[]>;
  target: string;
}

export interface SweepFileRequest {
  type: "sweep-file";
  id?: number | null;
  state: State;
  view: View;
  factors: Range[];
  measure: string;
  track?: string;
  place?: 0 | 1;
  kind: ".html" | ".csv" | ".zip" | ".mp4" | ".gif";
}

export interface SweepFileReply {
  done: number;
  total: number;
  file: string;
}

export interface SearchRequest {
  type: "search";
  id?: number | null;
  state: State;
  view: View;
  factors: Range[];
  goal: "first" | "second" | "disagree";
  track?: string;
}

export interface Found {
  state: State;
  url: string;
  changes: Record<string, number>;
  size: number;
  says: string;
  scores: string[];
}

export interface SearchReply {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  finds: Found[];
  target: string;
}

export interface AttributionRequest {
  type: "attribution";
  id?: number | null;
  state: State;
  view: View;
}

export interface AttributionReply {
  place: number;
  url: string;
  caption: string;
  judged: string;
  refusal: string;
  try_gradient: boolean;
}

export interface MinimalRequest {
  type: "minimal";
  id?: number | null;
  state: State;
  view: View;
  track?: string;
}

export interface CropImage {
  url: string;
  step: string;
  side: number;
  probability: number;
}

export interface MinimalReply {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  place: number;
  crop: CropImage | null;
  verdict: string;
  found: boolean;
}

export interface Start {
  state: State;
  view: View;
  notices: string[];
}

export interface FactorInfo {
  group: string;
  label: string;
  title: string;
  help: string;
  kind: string;
  low: number | null;
  high: number | null;
  step: number | null;
}

export interface ModelInfo {
  name: string;
  base: string;
  title: string;
  about: string;
  steps: number[];
}

export interface Group {
  base: string;
  name: string;
  layer: string;
  channels: number[];
  object: string | null;
  credit: string | null;
}

export interface Config {
  start: Start;
  defaults: State;
  factors: Record<string, FactorInfo>;
  subject_factors: string[];
  models: Record<string, ModelInfo>;
  groups: Group[];
  ownLabels: string[];
  classes: Record<string, string>;
  hasAlbum: boolean;
  given_set: string | null;
  has_scan: boolean;
  image_suffixes: string[];
  eps: Record<string, number>;
  maxFileBytes: number;
  scenarios: Record<string, unknown[]>;
}

export interface Text {
  text: string;
}

export interface Shader {
  shader: string;
}

export interface Lacking {
  factors: string[];
  offered: string[];
  has_plugins: boolean;
}

export interface Groups {
  groups: Group[];
}

export interface FrameExport {
  state: State;
  saved: string | null;
  scale: number;
  rows: [Row, Row] | null;
}

export interface ViewExport {
  state: State;
  view: View;
}

export interface FigureExport {
  state: State;
  view: View;
  kind: "png" | "pdf";
  pinned: FrameSpec | null;
}

export interface TrayItem {
  name: string;
}

export interface Tray {
  names: string[];
  new: boolean;
}

export interface UploadSize {
  name: string;
  size: number;
}

export interface StoredFile {
  reference: string;
}

export interface Notices {
  notices: string[];
}

export interface StoredMesh {
  notices: string[];
  reference: string;
}

export interface OpenedFrame {
  notices: string[];
  state: State;
  saved: string | null;
  rows: (Row | null)[];
}

export interface OpenedPhoto {
  photo: string;
  notice: string;
}

export interface SetQuery {
  set: string;
  state: State;
}

export interface PhotoPlace {
  number: number;
  name: string;
  truth: string;
  own: Record<string, number | string | null>;
  seed_offset: number;
}

export interface SetInfo {
  key: string;
  title: string;
  count: number;
  unit: "photo" | "view" | "picture" | "image";
  is_labelled: boolean;
  fit: string;
  ignored: string[];
  notices: string[];
  shown: PhotoPlace | null;
}

export interface PhotoRequest {
  type: "photo";
  id?: number | null;
  set: string;
  number: number;
  state: State;
  step?: -1 | 0 | 1;
  digest?: string;
}

export interface PhotoReply {
  state: State;
  place: PhotoPlace;
  passed_over: string[];
}

export interface ThumbnailsRequest {
  type: "thumbnails";
  id?: number | null;
  set: string;
  state: State;
  photos: [number, string][];
}

export interface PhotoThumbnail {
  url: string;
  problem: string;
}

export interface ThumbnailsReply {
  thumbnails: PhotoThumbnail[];
}

export interface Share {
  value: number;
  low: number;
  high: number;
}

export interface Lead {
  value: number;
  low: number;
  high: number;
  is_clear: boolean;
}

export interface Point {
  at: number | string;
  setting: string;
  title: string;
  shares: Share[];
  leads: Lead[];
}

export interface PhotoAnswer {
  before: string | null;
  after: string | null;
  was_right: boolean;
  is_right: boolean;
}

export interface ScoredPhoto {
  number: number | null;
  name: string;
  truth: string;
  digest: string;
  answers: PhotoAnswer[];
}

export interface ScoredModel {
  name: string;
  colour: string;
  offered: string | null;
  prompts: string[];
}

export interface Results {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  set: string;
  count: number;
  unit: "photo" | "view" | "picture" | "image";
  sample_of: number | null;
  fit: string;
  cautions: string[];
  models: ScoredModel[];
  axis: string;
  axis_title: string;
  held: string;
  clean: Point;
  points: Point[];
  chosen: number;
  state: State;
  photos: ScoredPhoto[];
}

export interface TrialRequest {
  type: "trial";
  id?: number | null;
  state: State;
  view: View;
  set: string;
  along?: Range | null;
  point?: number | null;
  most?: number | null;
}

export interface TrialReply {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  set: string;
  count: number;
  unit: "photo" | "view" | "picture" | "image";
  sample_of: number | null;
  fit: string;
  cautions: string[];
  models: ScoredModel[];
  axis: string;
  axis_title: string;
  held: string;
  clean: Point;
  points: Point[];
  chosen: number;
  state: State;
  photos: ScoredPhoto[];
  ignored: string[];
}

export interface ScanRequest {
  type: "scan";
  id?: number | null;
  perturbation?: string;
  point?: number | null;
}

export interface RankedPerturbation {
  name: string;
  title: string;
  shares: number[];
}

export interface ScanReply {
  done: number;
  total: number;
  notes: string[];
  caveat: string;
  set: string;
  count: number;
  unit: "photo" | "view" | "picture" | "image";
  sample_of: number | null;
  fit: string;
  cautions: string[];
  models: ScoredModel[];
  axis: string;
  axis_title: string;
  held: string;
  clean: Point;
  points: Point[];
  chosen: number;
  state: State;
  photos: ScoredPhoto[];
  ranking: RankedPerturbation[];
  perturbation: string;
}

export interface ScenarioExport {
  state: State;
  view: View;
  words: Record<string, string>;
  pinned: FrameSpec | null;
  move: Record<string, number>;
}

export interface TypedPrompts {
  text: string;
  models: [string, string];
}

export interface Prompts {
  prompts: string[];
}

export interface Replies {
  frame: FrameReply;
  scene: SceneReply;
  status: StatusReply;
  neighbours: NeighboursReply;
  attack: AttackReply;
  pictures: PicturesReply;
  changes: ChangesReply;
  portrait: PortraitReply;
  indexing: IndexingReply;
  sweep: SweepReply;
  "sweep-file": SweepFileReply;
  search: SearchReply;
  attribution: AttributionReply;
  minimal: MinimalReply;
  photo: PhotoReply;
  thumbnails: ThumbnailsReply;
  trial: TrialReply;
  scan: ScanReply;
}
