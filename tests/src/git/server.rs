//! Smart HTTP by the real `git http-backend`, behind a password.

use std::io::{Seek, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::api::{self, Api};
use super::{Repository, isolate};
use crate::registry::{Reply, Request, wire};

/// The password of every user, and the token of the APIs.
pub const PASSWORD: &str = "pa55-w0rd$'x";

/// Serves a [`Repository`], and the pull requests of GitHub and GitLab for it. It stops when it is dropped.
pub struct Forge {
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    root: PathBuf,
    api: Api,
    faults: Vec<(String, Reply)>,
    seen: Vec<Request>,
    stopped: bool,
}

impl Forge {
    /// Starts it on a free port.
    pub fn start(repository: &Repository) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let shared = Arc::new(Mutex::new(Shared { root: repository.root().into(), ..Shared::default() }));
        let forge = Self { address: listener.local_addr().expect("its address"), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !lock(&shared).stopped) {
                let shared = shared.clone();
                thread::spawn(move || wire::serve(&stream, |request| lock(&shared).answer(request)));
            }
        });
        forge
    }

    /// The repository's URL.
    pub fn url(&self) -> String {
        format!("http://{}/ops/env.git", self.address)
    }

    /// An Argo CD repository secret for it.
    pub fn secret(&self, password: &str) -> String {
        format!(
            "kind: Secret\nmetadata:\n  name: env\n  labels: {{argocd.argoproj.io/secret-type: repository}}\n\
             stringData: {{url: {:?}, username: bot, password: {password:?}}}\n",
            self.url()
        )
    }

    /// Gives this reply to the next request that [has](Request::has) `text`.
    pub fn fail_once(&self, text: &str, reply: Reply) {
        lock(&self.shared).faults.push((text.to_owned(), reply));
    }

    /// The HTTP requests so far that [have](Request::has) `text`.
    pub fn seen(&self, text: &str) -> Vec<Request> {
        lock(&self.shared).seen.iter().filter(|request| request.has(text)).cloned().collect()
    }

    /// Reads or changes the pull requests. The first has the number 1.
    pub fn requests<T>(&self, work: impl FnOnce(&mut Vec<api::Request>) -> T) -> T {
        work(&mut lock(&self.shared).api.requests)
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.shared.lock().into_iter().for_each(|mut shared| shared.stopped = true);
        _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn answer(&mut self, request: &Request) -> Reply {
        self.seen.push(request.clone());
        if let Some(index) = self.faults.iter().position(|(text, _)| request.has(text)) {
            return self.faults.remove(index).1;
        }
        // It also answers below a path, as GitLab may.
        let mut request = request.clone();
        request.target = request.target.strip_prefix("/gitlab").unwrap_or(&request.target).to_owned();
        if request.target.starts_with("/api/") {
            return self.api.answer(&request, &self.root.join("ops/env.git"));
        }
        let login =
            request.authorization().and_then(|it| BASE64_STANDARD.decode(it.strip_prefix("Basic ")?).ok());
        if request.authorization() != Some(&format!("Bearer {PASSWORD}"))
            && !login.is_some_and(|login| login.ends_with(format!(":{PASSWORD}").as_bytes()))
        {
            return Reply::new(401).header("www-authenticate", r#"Basic realm="git""#);
        }
        backend(&self.root, &request).expect("git http-backend runs")
    }
}

fn backend(root: &Path, request: &Request) -> std::io::Result<Reply> {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let header = |name| request.headers.get(name).map_or("", String::as_str);
    let mut body = tempfile::tempfile()?;
    body.write_all(&request.bytes)?;
    body.rewind()?;
    let mut git = Command::new("git");
    isolate(&mut git).arg("http-backend").stdin(body).env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "bot"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("HTTP_GIT_PROTOCOL", header("git-protocol")),
    ]);
    let output = git.output()?.stdout;
    let (head, body) =
        output.split_at(output.windows(4).position(|it| it == b"\r\n\r\n").expect("headers") + 4);
    let head = String::from_utf8_lossy(head);
    let field = |name| head.lines().find_map(|line| line.strip_prefix(name));
    let status = field("Status: ").and_then(|status| status.get(..3)?.parse().ok()).unwrap_or(200);
    Ok(Reply::new(status).header("content-type", field("Content-Type: ").unwrap_or("text/plain")).body(body))
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().expect("the forge has not panicked")
}
