//! Just enough HTTP/1.1 to answer a client, and to break off where no library would.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

/// A request that the registry got.
#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `HEAD`.
    pub method: String,
    /// The path and query; through a proxy, the whole URL.
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// As text.
    pub body: String,
    /// The body as it came.
    pub bytes: Vec<u8>,
}

impl Request {
    /// Whether the method, a space and the target contain this.
    pub fn has(&self, text: &str) -> bool {
        format!("{} {}", self.method, self.target).contains(text)
    }

    /// The `Authorization` header.
    pub fn authorization(&self) -> Option<&str> {
        self.headers.get("authorization").map(String::as_str)
    }

    /// A field of the query or of the form, with `:` and `/` decoded.
    pub fn field(&self, name: &str) -> Option<String> {
        let query = self.target.split_once('?').map_or("", |(_, query)| query);
        let mut fields = query.split('&').chain(self.body.split('&'));
        let value = fields.find_map(|field| field.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.replace("%3A", ":").replace("%2F", "/"))
    }
}

/// How a reply reaches the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// As it should.
    Whole,
    /// Half of the body, and then the connection closes.
    Cut,
    /// Half of the body, and then nothing until the client leaves.
    Stalled,
    /// Nothing until the client leaves.
    Silent,
}

/// An answer.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// By lower-case name.
    pub headers: HashMap<&'static str, String>,
    /// Not sent for a HEAD.
    pub body: Vec<u8>,
    /// How it is sent.
    pub delivery: Delivery,
}

impl Reply {
    /// Without headers or a body.
    pub fn new(status: u16) -> Self {
        Self { status, headers: HashMap::new(), body: Vec::new(), delivery: Delivery::Whole }
    }

    /// Sets a header, named in lower case.
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    /// Removes a header.
    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets how it is sent.
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }
}

/// Answers the requests on one connection.
pub(crate) fn serve(mut stream: &TcpStream, answer: impl Fn(&Request) -> Reply) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    // A TLS handshake does not start with a letter.
    while reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        let request = read(&mut reader)?;
        let reply = answer(&request);
        let mut head =
            format!("HTTP/1.1 {} Scripted\r\ncontent-length: {}\r\n", reply.status, reply.body.len());
        head.extend(reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let body = if request.method == "HEAD" { &[][..] } else { &reply.body };
        match reply.delivery {
            Delivery::Whole => stream.write_all(&[head.as_bytes(), b"\r\n", body].concat())?,
            Delivery::Silent => {}
            _ if body.is_empty() => {}
            _ => stream.write_all(&[head.as_bytes(), b"\r\n", &body[..body.len() / 2]].concat())?,
        }
        match reply.delivery {
            Delivery::Whole => {}
            Delivery::Cut => break,
            Delivery::Stalled | Delivery::Silent => return io::copy(&mut reader, &mut io::sink()).map(drop),
        }
    }
    Ok(())
}

fn read(reader: &mut BufReader<&TcpStream>) -> io::Result<Request> {
    let mut lines = reader.by_ref().lines();
    let first = lines.next().transpose()?.unwrap_or_default();
    let mut headers = HashMap::new();
    for line in lines {
        let line = line?;
        let Some((name, value)) = line.split_once(':') else { break };
        headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
    }
    let mut bytes = Vec::new();
    reader
        .take(headers.get("content-length").and_then(|it| it.parse().ok()).unwrap_or(0))
        .read_to_end(&mut bytes)?;
    let mut words = first.split(' ').map(str::to_owned);
    Ok(Request {
        method: words.next().unwrap_or_default(),
        target: words.next().unwrap_or_default(),
        headers,
        body: String::from_utf8_lossy(&bytes).into_owned(),
        bytes,
    })
}
