//! Prometheus metrics. Every label's values are the server's own, never a caller's.

use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::{
    Counter, Gauge, Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, TextEncoder,
    default_registry,
};

const DELAY_BUCKETS: [f64; 11] = [0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 1.5, 2.5, 5.0, 10.0];

pub struct Metrics {
    pub calls: IntCounterVec,
    pub open_calls: IntGauge,
    pub results: IntCounterVec,
    pub failures: IntCounterVec,
    pub bad_frames: IntCounterVec,
    pub denials: IntCounterVec,
    pub decision_delay: Histogram,
    pub queue_wait: HistogramVec,
    pub engine_seconds: Counter,
    pub workers: IntGauge,
    pub webhooks: IntCounterVec,
    pub redis_errors: Counter,
    pub reloads: IntCounterVec,
    tasks: IntGauge,
    cpu_seconds: Gauge,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let named = |name: &str, help: &str| Opts::new(name, help).namespace("dialtongue");
    let counters = |name, help, labels| registered(IntCounterVec::new(named(name, help), labels));
    let counter = |name, help| registered(Counter::with_opts(named(name, help)));
    let gauge = |name, help| registered(IntGauge::with_opts(named(name, help)));
    let delays = |name, help| HistogramOpts::from(named(name, help)).buckets(DELAY_BUCKETS.into());
    Metrics {
        calls: counters("calls_total", "Calls that arrived.", &["via"]),
        open_calls: gauge("open_calls", "Calls that count towards max_calls."),
        results: counters("results_total", "Final results, one for each channel.", &["outcome", "language"]),
        failures: counters("failures_total", "Calls that were refused, shed or cut off.", &["via", "reason"]),
        bad_frames: counters("bad_frames_total", "Frames and packets that were passed over.", &["via"]),
        denials: counters("denials_total", "Requests, connections and packets that were not let in.", &["via"]),
        decision_delay: registered(Histogram::with_opts(delays(
            "decision_delay_seconds",
            "How far behind its audio a live call was at its first decision.",
        ))),
        queue_wait: registered(HistogramVec::new(delays("queue_wait_seconds", "Waits for a worker."), &["class"])),
        engine_seconds: counter("engine_seconds_total", "Time that workers were busy."),
        workers: gauge("workers", "Threads that run the engine."),
        webhooks: counters("webhooks_total", "Webhooks that were delivered, given up or dropped.", &["outcome"]),
        redis_errors: counter("redis_errors_total", "Reads and writes that Redis did not take."),
        reloads: counters("reloads_total", "Reloads on SIGHUP.", &["outcome"]),
        tasks: gauge("tasks", "Asynchronous tasks that are alive."),
        cpu_seconds: registered(Gauge::with_opts(named(
            "cpu_seconds",
            "process_cpu_seconds_total, with its fraction.",
        ))),
    }
});

fn registered<M: Collector + Clone + 'static>(metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("its name and labels are valid");
    default_registry().register(Box::new(metric.clone())).expect("its name is new");
    metric
}

pub async fn render() -> String {
    METRICS.tasks.set(tokio::runtime::Handle::current().metrics().num_alive_tasks() as i64);
    METRICS.cpu_seconds.set(cpu_time::ProcessTime::now().as_duration().as_secs_f64());
    TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default()
}
