//! A running `tagwright serve`, and just enough HTTP to talk to it and to misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::daemon::Daemon;

/// The service, on a free port of loopback.
pub struct Service {
    /// The process.
    pub daemon: Daemon,
    /// As `http://127.0.0.1:41234`.
    pub url: String,
    _log: NamedTempFile,
}

impl Service {
    /// Starts a command that ends in `serve` and its flags.
    pub fn start(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let mut daemon = Daemon::start(command.arg("--listen=127.0.0.1:0"), log.path())?;
        Ok(Self { url: daemon.wait_for_line("listening on ")?, daemon, _log: log })
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        self.url.rsplit('/').next().unwrap_or_default()
    }

    /// A new connection, without TLS.
    pub fn connect(&self) -> Result<Connection> {
        Connection::to(self.address())
    }

    /// A `GET` on a new connection. An empty token is none.
    pub fn get(&self, path: &str, token: &str) -> Result<Answer> {
        self.connect()?.request("GET", path, token, "")
    }

    /// A `POST` on a new connection. An empty token is none.
    pub fn post(&self, path: &str, token: &str, body: &Value) -> Result<Answer> {
        self.connect()?.request("POST", path, token, &body.to_string())
    }
}

/// An HTTP/1.1 connection, which may serve many requests.
pub struct Connection(BufReader<TcpStream>);

impl Connection {
    /// Connects to a host and port.
    pub fn to(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(180)))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Sends a whole request, and only then reads. An empty token is none.
    pub fn request(&mut self, method: &str, path: &str, token: &str, body: &str) -> Result<Answer> {
        let login =
            if token.is_empty() { String::new() } else { format!("Authorization: Bearer {token}\r\n") };
        let length = body.len();
        self.send(&format!(
            "{method} {path} HTTP/1.1\r\nHost: test\r\n{login}Content-Length: {length}\r\n\r\n{body}"
        ))?;
        self.answer()
    }

    /// Sends any text.
    pub fn send(&mut self, text: &str) -> Result<()> {
        Ok(self.0.get_mut().write_all(text.as_bytes())?)
    }

    /// Reads one answer.
    pub fn answer(&mut self) -> Result<Answer> {
        let mut lines = self.0.by_ref().lines();
        let first = lines.next().context("the connection was closed")??;
        let status = first.split(' ').nth(1).context("no status")?.parse()?;
        let mut headers = HashMap::new();
        while let Some((name, value)) = lines.next().context("the headers broke off")??.split_once(": ") {
            headers.insert(name.to_ascii_lowercase(), value.to_owned());
        }
        let mut body = vec![0; headers.get("content-length").map_or(Ok(0), |length| length.parse())?];
        self.0.read_exact(&mut body)?;
        Ok(Answer { status, headers, text: String::from_utf8(body)? })
    }
}

/// A response.
#[derive(Debug)]
pub struct Answer {
    /// As 200.
    pub status: u16,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// The body.
    pub text: String,
}

impl Answer {
    /// The body, which must be JSON and come with this status.
    pub fn json(&self, status: u16) -> Result<Value> {
        anyhow::ensure!(self.status == status, "want {status}, got {self:?}");
        Ok(serde_json::from_str(&self.text)?)
    }
}
