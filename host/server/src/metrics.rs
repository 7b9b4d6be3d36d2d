//! Counters, gauges and histograms, in Prometheus' text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Past this many series in a metric, new ones are counted together under [`OVERFLOW`].
const MAX_SERIES: usize = 1000;
const MAX_LABEL_CHARACTERS: usize = 128;
pub(crate) const OVERFLOW: &str = "(other)";
const BUCKET_SECONDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0];

/// The metrics of a process.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<Vec<Arc<Family>>>);

/// Each metric has `N` labels, whose values may be any text.
pub(crate) struct Counter<const N: usize>(Arc<Family>);
pub(crate) struct Gauge<const N: usize>(Arc<Family>);
pub(crate) struct Histogram<const N: usize>(Arc<Family>);

struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    labels: Vec<&'static str>,
    series: Mutex<BTreeMap<Vec<String>, Series>>,
}

#[derive(Default)]
struct Series {
    value: f64,
    count: u64,
    buckets: [u64; BUCKET_SECONDS.len()],
}

impl Metrics {
    pub(crate) fn counter<const N: usize>(
        &self,
        name: &'static str,
        labels: [&'static str; N],
        help: &'static str,
    ) -> Counter<N> {
        Counter(self.add(name, "counter", &labels, help))
    }

    pub(crate) fn gauge<const N: usize>(
        &self,
        name: &'static str,
        labels: [&'static str; N],
        help: &'static str,
    ) -> Gauge<N> {
        Gauge(self.add(name, "gauge", &labels, help))
    }

    pub(crate) fn histogram<const N: usize>(
        &self,
        name: &'static str,
        labels: [&'static str; N],
        help: &'static str,
    ) -> Histogram<N> {
        Histogram(self.add(name, "histogram", &labels, help))
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        lock(&self.0).iter().for_each(|family| family.write(&mut text));
        text
    }

    fn add(
        &self,
        name: &'static str,
        kind: &'static str,
        labels: &[&'static str],
        help: &'static str,
    ) -> Arc<Family> {
        let family = Arc::new(Family { name, kind, help, labels: labels.to_vec(), series: Mutex::default() });
        lock(&self.0).push(Arc::clone(&family));
        family
    }
}

impl<const N: usize> Counter<N> {
    pub(crate) fn increment(&self, labels: [&str; N]) {
        self.add(labels, 1.0);
    }

    pub(crate) fn add(&self, labels: [&str; N], amount: f64) {
        self.0.change(&labels, |series| series.value += amount);
    }
}

impl<const N: usize> Gauge<N> {
    pub(crate) fn set(&self, labels: [&str; N], value: f64) {
        self.0.change(&labels, |series| series.value = value);
    }
}

impl<const N: usize> Histogram<N> {
    pub(crate) fn observe(&self, labels: [&str; N], time: Duration) {
        let seconds = time.as_secs_f64();
        self.0.change(&labels, |series| {
            series.value += seconds;
            series.count += 1;
            let buckets = series.buckets.iter_mut().zip(BUCKET_SECONDS);
            buckets.for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        });
    }
}

impl Family {
    fn change(&self, labels: &[&str], change: impl FnOnce(&mut Series)) {
        let mut key: Vec<_> = labels.iter().map(|label| escaped(label)).collect();
        let mut series = lock(&self.series);
        if series.len() >= MAX_SERIES && !series.contains_key(&key) {
            key.fill(OVERFLOW.to_owned());
        }
        change(series.entry(key).or_default());
    }

    fn write(&self, text: &mut String) {
        let Self { name, kind, help, .. } = self;
        _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for (values, series) in lock(&self.series).iter() {
            let mut sample = |suffix: &str, bound: Option<String>, value: f64| {
                let pairs = self.labels.iter().zip(values).chain(bound.as_ref().map(|bound| (&"le", bound)));
                let pairs: Vec<_> = pairs.map(|(label, value)| format!("{label}=\"{value}\"")).collect();
                let pairs = if pairs.is_empty() { String::new() } else { format!("{{{}}}", pairs.join(",")) };
                _ = writeln!(text, "{name}{suffix}{pairs} {value}");
            };
            if *kind != "histogram" {
                sample("", None, series.value);
                continue;
            }
            for (bound, count) in BUCKET_SECONDS.iter().zip(series.buckets) {
                sample("_bucket", Some(bound.to_string()), count as f64);
            }
            sample("_bucket", Some("+Inf".to_owned()), series.count as f64);
            sample("_sum", None, series.value);
            sample("_count", None, series.count as f64);
        }
    }
}

fn escaped(label: &str) -> String {
    let short = label.chars().take(MAX_LABEL_CHARACTERS);
    let printable: String =
        short.map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect();
    printable.replace('\\', r"\\").replace('"', "\\\"")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_text_and_bounded() {
        let metrics = Metrics::default();
        let counter = metrics.counter("seen_total", ["name"], "Seen.");
        counter.increment(["a\\\"} 1\nforged 2"]);
        counter.increment([&"é".repeat(9999)]);
        (0..MAX_SERIES + 5).for_each(|n| counter.increment([&n.to_string()]));
        let text = metrics.text();
        assert!(text.contains("seen_total{name=\"a\\\\\\\"} 1\u{fffd}forged 2\"} 1\n"));
        assert!(text.contains("seen_total{name=\"(other)\"} 7\n"));
        assert_eq!(text.matches('é').count(), MAX_LABEL_CHARACTERS);
        assert_eq!(text.lines().count(), 2 + MAX_SERIES + 1);
    }

    #[test]
    fn buckets_are_cumulative() {
        let metrics = Metrics::default();
        let histogram = metrics.histogram("t", [], "Time.");
        [1, 3, 500].into_iter().for_each(|seconds| histogram.observe([], Duration::from_secs(seconds)));
        let text = metrics.text();
        assert!(text.contains("t_bucket{le=\"0.5\"} 0\nt_bucket{le=\"1\"} 1\n"), "{text}");
        assert!(text.ends_with("t_bucket{le=\"120\"} 2\nt_bucket{le=\"+Inf\"} 3\nt_sum 504\nt_count 3\n"));
    }
}
