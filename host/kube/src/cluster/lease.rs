//! Holding a Lease.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::Method;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::{Api, ApiError, path};
use crate::decide::election::{self, Election};
use crate::lock;

const API_VERSION: &str = "coordination.k8s.io/v1";

/// Whether this process leads.
#[derive(Clone, Default)]
pub(crate) struct Leadership(Arc<Mutex<Tenure>>);

#[derive(Default)]
struct Tenure {
    number: u64,
    until: Option<Instant>,
}

/// One unbroken time of leading. What was learned in it counts for nothing in the next.
#[derive(Clone)]
pub(crate) struct Term(Option<(Leadership, u64)>);

impl Leadership {
    pub(crate) fn term(&self) -> Option<Term> {
        let number = lock(&self.0).current()?;
        Some(Term(Some((self.clone(), number))))
    }

    fn extend(&self, until: Instant) {
        let mut tenure = lock(&self.0);
        tenure.number += u64::from(tenure.current().is_none());
        tenure.until = Some(until);
    }

    fn end(&self) {
        lock(&self.0).until = None;
    }
}

impl Tenure {
    fn current(&self) -> Option<u64> {
        self.until.is_some_and(|until| Instant::now() < until).then_some(self.number)
    }
}

impl Term {
    /// For a process that writes nothing, and so needs no Lease.
    pub(crate) fn endless() -> Self {
        Self(None)
    }

    /// Ask before each write.
    pub(crate) fn goes_on(&self) -> bool {
        self.0.as_ref().is_none_or(|(leadership, number)| lock(&leadership.0).current() == Some(*number))
    }
}

pub(crate) struct Lease {
    api: Api,
    namespace: String,
    name: String,
    duration: Duration,
    election: Election,
    pub(crate) leadership: Leadership,
}

impl Lease {
    pub(crate) fn new(api: Api, namespace: String, name: String, duration: Duration) -> Self {
        // The suffix tells a restarted container from its former self, whose writes may be under way.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "tagwright".to_owned());
        let election = Election::new(format!("{host}_{:016x}", fastrand::u64(..)), duration);
        Self { api, namespace, name, duration, election, leadership: Leadership::default() }
    }

    /// Takes the Lease when it can, and renews it, for ever.
    pub(crate) async fn campaign(&mut self) {
        let mut last_trouble = None;
        loop {
            let trouble = match timeout(self.duration / 2, self.attempt()).await {
                Ok(attempt) => attempt.err().map(|error| error.message),
                Err(_) => Some("no answer from the API server in time".to_owned()),
            };
            if let Some(why) = trouble.as_ref()
                && trouble != last_trouble
            {
                let lease = format!("{}/{}", self.namespace, self.name);
                tracing::warn!(lease, "cannot use the Lease: {why}");
            }
            last_trouble = trouble;
            sleep(self.duration / 7).await;
        }
    }

    /// Lets a successor start at once. If this fails, it waits for the Lease to run out.
    pub(crate) async fn release(&self) {
        self.leadership.end();
        let release = async {
            let lease = self.api.find(&self.path(true)).await.ok()??;
            self.api.request(Method::PUT, &self.path(true), Some(&self.election.release(lease)?)).await.ok()
        };
        _ = timeout(Duration::from_secs(3), release).await;
    }

    async fn attempt(&mut self) -> Result<(), ApiError> {
        let (start, found) = (Instant::now(), self.api.find(&self.path(true)).await?);
        let (method, path) =
            (if found.is_some() { Method::PUT } else { Method::POST }, self.path(found.is_some()));
        let lease = found.unwrap_or_else(|| election::vacant(API_VERSION, &self.name));
        if !self.election.holds(&lease) {
            self.leadership.end();
        }
        let Some(claim) = self.election.claim(lease, Instant::now(), Timestamp::now()) else { return Ok(()) };
        match self.api.request(method, &path, Some(&claim)).await {
            Err(error) if error.is(409) => Ok(()),
            // The last third is for writes that are under way to end before a successor starts.
            written => written.map(|_| self.leadership.extend(start + self.duration * 2 / 3)),
        }
    }

    fn path(&self, is_named: bool) -> String {
        path(API_VERSION, &self.namespace, "leases", is_named.then_some(&self.name))
    }
}
