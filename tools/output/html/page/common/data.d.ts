// The shapes of what the program puts in a page, as far as the page uses them. docs/json.md
// describes the report and the comparison; report.c, index.c and timeline.c write the rest.

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "gzip");
}

type Maybe = number | null;
type Split = Record<string, number>;
type Site = { text: string; stack?: string[] } | null;
type SiteShare = { site: Site; share: Maybe };
type Verdict = { class: string; basis: string | null; summary: string; failure: string | null };
type Who = { rank: Maybe; pid: number };
type Example = Who & { time_ns: number; within_ns: number };

interface Statistics {
  count: number; total_ns: number; mean_ns: Maybe; median_ns: Maybe; p99_ns: Maybe;
  min_ns: Maybe; max_ns: Maybe;
}

interface Finding {
  id: string; title: string; gain_ns: Maybe; gain_share: Maybe; basis: string | null;
  evidence: string; advice: string; next: string | null; site: Site;
  example: Example | null; phase: string; phase_gain_share: Maybe; gain_note: string | null;
  predicted_gain_share: Maybe; predicted_gain_low_share: Maybe; predicted_gain_high_share: Maybe;
}

interface Outcome { step_ns: number; step_low_ns: number; step_high_ns: number; bound: string }

interface Prediction {
  untraced_step_ns: number; reliable: boolean; simulated_steps: number; edges: number;
  inferred_edges: number; plan: (Outcome & { title: string })[];
}

interface PathRow { by: string; name: string; critical_ns: number; share: Maybe; slack_ns: number }

interface Phase {
  name: string; kind: string; span_ns: number; share: Maybe; main: boolean; busy: Maybe;
  split_ns: Split; steps: Report["steps"]; requests: Statistics | null; verdict: Verdict;
  stretches: number;
}

interface Incident extends Who {
  kind: string; time_ns: number; error_text: string | null; call: string | null; site: Site;
  last_finished: { name: string; stream: number; end_ns: number } | null;
  unfinished: {
    name: string; count: number; device: number; stream: number; leads: boolean;
    launched_ns: Maybe; finished_by_ns: Maybe; region: string | null; site: Site;
    site_is_of_another_launch: boolean;
  }[];
  threads: {
    thread: number; call: string | null; since_ns: Maybe; state: string | null; site: Site;
  }[];
}

interface Device extends Who {
  name: string | null; id: number;
  counters: { samples: number; bursts: number; shared: boolean };
  readings: Record<string, Maybe>;
  memory: {
    capacity_bytes: Maybe; peak_bytes: number; failures: number;
    caching_allocator: boolean; growth_bytes_per_step: Maybe;
    at_peak: { bytes: number; count: number; region: string | null; site: Site }[];
    tensors: {
      peak_allocated_bytes: number; peak_reserved_bytes: number; failures: number;
      at_peak: TensorMoment | null; at_failure: TensorFailure | null;
    } | null;
  };
}

interface TensorSum { bytes: number; count: number; kind: string }

interface TensorMoment {
  time_ns: number; allocated_bytes: number; reserved_bytes: number; kinds: Record<string, number>;
  lines: (TensorSum & { site: Site })[];
  module_groups: (TensorSum & { path: string; class: string; modules: number })[];
}

interface TensorFailure extends TensorMoment {
  requested_bytes: number; device_free_bytes: number; shortage: string; site: Site;
}

interface StallShare { reason: string; share: number; meaning: string; advice: string | null }

interface LineShare {
  file: string; line: number; share: Maybe; meaning: string | null; text: string | null;
}

interface Traffic {
  sectors_per_request: Maybe; bytes_per_sector: Maybe; conflict_share: Maybe;
  active_threads: Maybe; local_share: Maybe; l1_hit_rate: Maybe; l2_hit_rate: Maybe;
}

interface Kernel extends Statistics {
  name: string; short_name: string; steady_ns: number; grid: number[]; block: number[]; registers: number;
  shared_bytes: number; local_bytes: number; bound: string; basis: string | null;
  sm_throughput: Maybe; memory_throughput: Maybe; sm_unit: string | null;
  memory_unit: string | null; samples: number; error: Maybe; borderline: boolean;
  clue: string | null; note: string | null; advice: string | null; sites: SiteShare[];
  pooled_share: Maybe; early_ns: number; own_ns: number; metrics: Record<string, Maybe>;
  traffic: Traffic | null;
  occupancy: {
    theoretical: Maybe; achieved: Maybe; limiter: string | null; blocks_per_sm: Maybe;
    waves: Maybe; flags: string[];
  };
}

interface KernelGroup {
  name: string; short_name: string; family: string; count: number; total_ns: number;
  shapes: number; steady_ns: number; share: Maybe; bound: string; basis: string | null;
  bound_share: Maybe; sm_throughput: Maybe; memory_throughput: Maybe; sm_unit: string | null;
  memory_unit: string | null; sites: SiteShare[]; pooled_share: Maybe;
  stall_samples: number; stalls: StallShare[]; source: LineShare[]; stall_note: string | null;
  waits_by_design: boolean; ncu_command: string | null;
}

interface OperatorGroup {
  name: string; pass: string; site: Site; module_class: string | null; count: number;
  gpu_ns: number; share: Maybe;
  inputs: { input_shapes: string | null; dtype: string | null; count: number; gpu_ns: number }[];
}

interface Flame {
  cut_ns: number;
  frames: { name: string; kind: string; depth: number; ns: Split; example: Example | null }[];
}

interface Region extends Statistics {
  name: string; domain: string | null; path: string; own_ns: number; gpu_ns: number;
  idle_ns: number; open: number; marks: number; depth: number; share: Maybe; trend_ns: Maybe[];
  drift: Maybe; site: Site; dram_use: Maybe; tensor_use: Maybe;
  by_rank: { count: number[]; total_ns: number[]; own_ns: number[]; gpu_ns: number[] } | null;
  balance: {
    mean_ns: Maybe; min_ns: Maybe; max_ns: Maybe; is_a_wait: boolean; slowest_rank: Maybe;
    imbalance: Maybe; excess_ns: Maybe;
  };
}

interface Rank extends Who {
  host: string | null; wall_ns: number; step_ns: Maybe; work_ns: number; against_mean: Maybe;
  worst_region: string | null; steady_split_ns: Split;
  communication: { waiting_ns: Maybe; caused_ns: Maybe };
}

interface Collective {
  communicator: string | null; ranks: string | null; operation: string; bytes: Maybe;
  sizes_vary: boolean; count: number; kernel_ns: number; matched_ns: number; moving_ns: Maybe;
  waiting_ns: Maybe; bus_bandwidth: Maybe; hidden: Maybe; straggler: Maybe;
}

interface Process extends Who {
  steady_from_ns: number; steady_to_ns: number;
  meta: Record<string, string | null>;
}

interface Report {
  trust: {
    clean_end: boolean; dropped: number; events: number; bytes: number; measured_share: Maybe;
    caveats: string[]; overhead_share: Maybe; overhead_note: string; attribution_note: string;
  };
  verdict: Verdict;
  incidents: Incident[];
  prediction: Prediction | null;
  critical_path: PathRow[];
  findings: Finding[];
  slow_step: { summary: string } | null;
  slow_step_differences: (Who & {
    what: string; range: string | null; slow_ns: number; normal_ns: number; excess_ns: number;
  })[];
  steady: { span_ns: number; busy: Maybe };
  steps: (Statistics & {
    source: string | null; name: string | null; site: Site; batches: Maybe;
    slowest: (Who & { number: number; start_ns: number; duration_ns: number; excess_ns: Split })[];
  }) | null;
  phases: Phase[];
  devices: Device[];
  kernels: Kernel[];
  kernel_groups: KernelGroup[];
  operator_groups: OperatorGroup[];
  lines: { site: Site; gpu_ns: number; share: Maybe }[];
  host_functions: { function: string; site: Site; idle_ns: number }[];
  calls: (Statistics & { name: string; failures: number })[];
  copies: (Statistics & { kind: string; pageable: boolean; bytes: number })[];
  summary: {
    wall_ns: number; ranks: number; rank_work: string | null; in_regions: Maybe;
    worst_imbalance_region: string | null; worst_imbalance: Maybe;
  };
  regions: Region[];
  hotspots: { path: string; own_ns: number; share: Maybe }[];
  ranges: { name: string; domain: string | null; mfu: Maybe; mbu: Maybe }[];
  ranks: Rank[];
  communication: { straggler: Who | null };
  collectives: Collective[];
  gaps: (Who & { start_ns: number; duration_ns: number; cause: string; site: Site })[];
  idle_sites: { site: Site; idle_ns: number; cause: string }[];
  processes: Process[];
}

interface Curve {
  resource: string; present: number; last: number; steps: number[][]; better?: number[];
}

interface Extras {
  parts: Record<string, string>; flags: Record<string, string>; spill_warning: string;
  file: string;
  began_ms: number; narrowed: boolean; failed: Who | null; kernel_rows: number; region_rows: number;
  gpus: number; phase: string; without_findings: string; steady_split_ns: Split; bound_ns: Split;
  kernel_names: number; family_ns: Split;
  kernels: { share: Maybe; histogram: number[]; curves: Maybe }[];
  curves: Curve[][];
  regions: { histogram: number[]; index: number }[];
  devices: { peak_ns: number; memory_bytes: Maybe }[];
  fixes: number[]; after_fixes: Outcome[];
  hotspots: number[]; imbalances: number[];
}

type Stretch = { from: number; to: number };

interface TimelineKey extends Stretch {
  columns: number; column_ns: number; full_column: number; whole: boolean; detailed: boolean[];
  windows: Stretch[]; sights: (Example & { why: string; opens: boolean })[];
  path: [process: number, start: number, ns: number, label: number, inferred: number][];
  kinds: string[]; tones: string[];
  labels: [tone: number, name: string, kernel: Maybe][];
}

interface Run { report: Report; extras: Extras; key: TimelineKey }

interface Change {
  before_ns: Maybe; after_ns: Maybe; change: Maybe; margin: Maybe; judgement: string;
}

interface Side {
  name: string; labels: string | null; commit: string | null; verdict: Verdict; steps: Statistics;
  split_ns: Split; findings: Finding[];
}

type KernelSide = { launches: number; bound: string } | null;

interface Diff {
  overall: Change & { measure: string };
  root_cause: {
    symptom: string; evidence: string | null; gone: string[]; appeared: string[]; change: string;
    source: string | null; now: string;
  };
  gate: { limit: number; passed: boolean; judged: boolean; reason: string | null } | null;
  caveats: string[]; before: Side; after: Side;
  kernels: (Change & { name: string; short_name: string; before: KernelSide; after: KernelSide })[];
  phases: (Change & { name: string })[];
  operators: (Change & { name: string; pass: string })[];
  modules: (Change & { path: string; class: string })[];
  regions: (Change & { path: string })[];
}

interface DiffExtras {
  parts: Record<string, string>; measure: string; kernel_rows: number; region_rows: number;
  operator_rows: number; module_rows: number;
}

interface ListedRun {
  name: string; link: string; labels: string | null; began_ms: Maybe; gpu: string | null;
  gpus: number; cpu: string | null; ranks: number; wall_ns: number; step_ns: Maybe; busy: Maybe;
  verdict: Verdict; finding: string | null; reason?: string;
}
