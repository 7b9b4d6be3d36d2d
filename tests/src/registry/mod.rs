//! A registry on loopback that counts its requests and breaks as a test tells it to.
#![allow(clippy::expect_used, reason = "a panic fails the test")]

mod artifact;
mod store;
mod subject;
pub(crate) mod wire;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

pub use artifact::{Artifact, Format};
use store::Store;
pub use store::{Access, encoded};
pub use subject::{outcome, pod};
pub use wire::{Delivery, Reply, Request};

/// As the number of times for [`Scripted::on`].
pub const ALWAYS: usize = usize::MAX;

type Script = dyn Fn(&Request, Reply) -> Reply + Send + Sync;

/// The registry. It stops when it is dropped.
pub struct Scripted {
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    store: Store,
    scripts: Vec<Arc<Script>>,
    requests: Vec<Request>,
    stopped: bool,
}

impl Scripted {
    /// Starts an empty registry.
    pub fn start(access: Access) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let registry = Self { address: listener.local_addr().expect("its address"), shared: Arc::default() };
        registry.set_access(access);
        let shared = registry.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !lock(&shared).stopped) {
                let shared = shared.clone();
                thread::spawn(move || wire::serve(&stream, |request| answer(&shared, request)));
            }
        });
        registry
    }

    /// Its host and port.
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    /// The whole name of one of its repositories.
    pub fn name(&self, repository: &str) -> String {
        format!("{}/{repository}", self.address)
    }

    /// Changes who may read.
    pub fn set_access(&self, access: Access) {
        lock(&self.shared).store.access = access;
    }

    /// Lists at most this many tags a page.
    pub fn set_page_size(&self, size: usize) {
        lock(&self.shared).store.page_size = Some(size);
    }

    /// Makes every token so far invalid.
    pub fn expire_tokens(&self) {
        lock(&self.shared).store.tokens.clear();
    }

    /// Sets or moves a tag, and gives its digest.
    pub fn push(&self, repository: &str, tag: &str, artifact: &Artifact) -> String {
        let store = &mut lock(&self.shared).store;
        store.add(artifact);
        store.tags.entry(repository.to_owned()).or_default().insert(tag.to_owned(), artifact.digest());
        artifact.digest()
    }

    /// Removes a tag.
    pub fn delete(&self, repository: &str, tag: &str) {
        lock(&self.shared).store.tags.entry(repository.to_owned()).or_default().remove(tag);
    }

    /// Lets `script` change every reply, after the scripts before it.
    pub fn script(&self, script: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static) {
        lock(&self.shared).scripts.push(Arc::new(script));
    }

    /// Changes the replies to the next `times` requests that [have](Request::has) `text`.
    pub fn on(&self, text: &str, times: usize, change: impl Fn(Reply) -> Reply + Send + Sync + 'static) {
        self.between(text, 0..times, change);
    }

    /// Changes the replies to all but the next `spared` requests that have `text`.
    pub fn after(&self, text: &str, spared: usize, change: impl Fn(Reply) -> Reply + Send + Sync + 'static) {
        self.between(text, spared..ALWAYS, change);
    }

    fn between(
        &self,
        text: &str,
        turns: std::ops::Range<usize>,
        change: impl Fn(Reply) -> Reply + Send + Sync + 'static,
    ) {
        let (text, seen) = (text.to_owned(), AtomicUsize::new(0));
        self.script(move |request, reply| {
            let chosen = request.has(&text) && turns.contains(&seen.fetch_add(1, Ordering::SeqCst));
            if chosen { change(reply) } else { reply }
        });
    }

    /// Drops every script, and forgets the requests so far.
    pub fn reset(&self) {
        let mut shared = lock(&self.shared);
        shared.scripts.clear();
        shared.requests.clear();
    }

    /// The requests that have `text`, in order.
    pub fn requests(&self, text: &str) -> Vec<Request> {
        lock(&self.shared).requests.iter().filter(|request| request.has(text)).cloned().collect()
    }

    /// How many requests have `text`. The empty text counts them all.
    pub fn count(&self, text: &str) -> usize {
        self.requests(text).len()
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        lock(&self.shared).stopped = true;
        // Wakes the thread that waits for connections.
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(shared: &Mutex<Shared>, request: &Request) -> Reply {
    let mut shared = lock(shared);
    shared.requests.push(request.clone());
    let (reply, scripts) = (shared.store.answer(request), shared.scripts.clone());
    drop(shared);
    scripts.iter().fold(reply, |reply, script| script(request, reply))
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().expect("no panic in the registry")
}

/// Writes a shell script that can be run, such as a credential helper.
#[cfg(unix)]
pub fn script(folder: &std::path::Path, name: &str, body: &str) -> std::path::PathBuf {
    let path = folder.join(name);
    // Written by a child: were it open here while another test forks, it could not be run.
    let mut write = std::process::Command::new("sh");
    write.args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod +x \"$0\""]).arg(&path).arg(body);
    crate::stdout(&mut write).expect("a script");
    path
}
