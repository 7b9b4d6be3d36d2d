//! Spacing out the requests to one host.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::once::lock;

pub(super) struct Pace {
    interval: Duration,
    /// When the next request may start.
    next: Mutex<Instant>,
}

impl Pace {
    pub(super) fn new(per_second: Option<u32>) -> Self {
        let interval = per_second.and_then(|rate| Duration::from_secs(1).checked_div(rate));
        Self { interval: interval.unwrap_or_default(), next: Mutex::new(Instant::now()) }
    }

    pub(super) async fn wait(&self) {
        while let Some(later) = self.take_turn(Instant::now()) {
            sleep_until(later).await;
        }
    }

    /// Holds back every request, as the host asked.
    pub(super) fn pause(&self, duration: Duration) {
        let mut next = lock(&self.next);
        *next = (*next).max(Instant::now() + duration);
    }

    /// None if the turn is taken, else when to ask again.
    fn take_turn(&self, now: Instant) -> Option<Instant> {
        let mut next = lock(&self.next);
        if now < *next {
            return Some(*next);
        }
        *next = now + self.interval;
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_an_interval_apart() {
        let (pace, quarter) = (Pace::new(Some(4)), Duration::from_millis(250));
        let start = Instant::now();
        assert_eq!(pace.take_turn(start), None);
        assert_eq!(pace.take_turn(start + quarter / 2), Some(start + quarter));
        assert_eq!(pace.take_turn(start + quarter), None);
    }

    #[test]
    fn a_pause_holds_back_a_host_without_a_limit() {
        let pace = Pace::new(None);
        let start = Instant::now();
        assert_eq!([pace.take_turn(start), pace.take_turn(start)], [None, None]);
        pace.pause(Duration::from_secs(5));
        assert!(pace.take_turn(start).unwrap() >= start + Duration::from_secs(5));
    }
}
