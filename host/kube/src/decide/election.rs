//! Who may take a Lease.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) struct Election {
    identity: String,
    seconds: u64,
    /// The holder's last renewal, and when it was first seen. Its own times are of another clock.
    seen: Option<(Value, Instant)>,
}

pub(crate) fn vacant(api_version: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": "Lease", "metadata": {"name": name}})
}

impl Election {
    pub(crate) fn new(identity: String, duration: Duration) -> Self {
        Self { identity, seconds: duration.as_secs() + u64::from(duration.subsec_nanos() > 0), seen: None }
    }

    pub(crate) fn holds(&self, lease: &Value) -> bool {
        lease["spec"]["holderIdentity"] == self.identity
    }

    /// The Lease to write, if it is ours, free, or has not been renewed for its whole duration.
    pub(crate) fn claim(&mut self, mut lease: Value, now: Instant, clock: Timestamp) -> Option<Value> {
        let (spec, is_ours) = (&lease["spec"], self.holds(&lease));
        let since = self.seen.as_ref().filter(|(seen, _)| seen == spec).map_or(now, |(_, since)| *since);
        self.seen = Some((spec.clone(), since));
        let duration = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or(self.seconds));
        let is_free = spec["holderIdentity"].as_str().is_none_or(str::is_empty)
            || now.duration_since(since) >= duration;
        if !is_ours && !is_free {
            return None;
        }
        let time = Value::from(format!("{clock:.6}"));
        let spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self.seconds,
            "acquireTime": if is_ours { &spec["acquireTime"] } else { &time },
            "renewTime": time,
            "leaseTransitions": spec["leaseTransitions"].as_u64().map_or(0, |count| count + u64::from(!is_ours)),
        });
        lease.as_object_mut()?.insert("spec".to_owned(), spec);
        Some(lease)
    }

    /// The Lease to write to give it up, if it is ours.
    pub(crate) fn release(&self, mut lease: Value) -> Option<Value> {
        self.holds(&lease).then_some(())?;
        *lease.pointer_mut("/spec/holderIdentity")? = "".into();
        Some(lease)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_after_a_whole_duration_without_renewal() {
        let start = Instant::now();
        let claim = |who: &mut Election, lease: &Value, second: u64| {
            who.claim(
                lease.clone(),
                start + Duration::from_secs(second),
                Timestamp::from_second(second as i64).unwrap(),
            )
        };
        let mut a = Election::new("a".into(), Duration::from_secs(15));
        let mut b = Election::new("b".into(), Duration::from_secs(5));

        let first = claim(&mut a, &vacant("v1", "l"), 0).unwrap();
        assert_eq!(first["spec"]["renewTime"], "1970-01-01T00:00:00.000000Z");
        assert_eq!(claim(&mut b, &first, 100), None, "the holder's clock says nothing");
        assert_eq!(claim(&mut b, &first, 114), None, "the holder's duration counts");
        let renewed = claim(&mut a, &first, 114).unwrap();
        assert_eq!(renewed["spec"]["acquireTime"], first["spec"]["acquireTime"]);
        assert_eq!(claim(&mut b, &renewed, 115), None);
        let taken = claim(&mut b, &renewed, 130).unwrap();
        assert_eq!((b.holds(&taken), &taken["spec"]["leaseTransitions"]), (true, &json!(1)));

        assert_eq!((claim(&mut a, &taken, 131), a.release(taken.clone())), (None, None));
        assert!(claim(&mut a, &b.release(taken).unwrap(), 131).is_some());
    }
}
