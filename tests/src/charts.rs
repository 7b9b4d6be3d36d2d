//! Charts' archives, and a Helm repository on loopback.
#![allow(clippy::expect_used, reason = "a panic fails the test")]

use std::sync::{Arc, Mutex};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use crate::registry::{Access, Reply, Request, Scripted, encoded};

/// A `.tgz` of paths and contents, whatever the paths are. The content `-> TARGET` makes a link.
pub fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in entries {
        let (mut header, target) = (Header::new_gnu(), content.strip_prefix(b"-> "));
        let content = if target.is_some() { &[][..] } else { content };
        header.set_entry_type(if target.is_some() { EntryType::Symlink } else { EntryType::Regular });
        header.set_link_name_literal(target.unwrap_or_default()).expect("a short target");
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content).expect("a write to memory");
    }
    tar.into_inner().and_then(GzEncoder::finish).expect("a write to memory")
}

/// The archive of a chart with a `Chart.yaml` and these further files.
pub fn chart(name: &str, version: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let identity = format!("apiVersion: v2\nname: {name}\nversion: {version}\n");
    let files = files.iter().copied().chain([("Chart.yaml", identity.as_str())]);
    let files: Vec<_> = files.map(|(path, text)| (format!("{name}/{path}"), text)).collect();
    archive(&files.iter().map(|(path, text)| (path.as_str(), text.as_bytes())).collect::<Vec<_>>())
}

/// A Helm repository at `/stable`. It stops when it is dropped.
pub struct HelmRepository {
    /// Counts the requests, and breaks replies.
    pub server: Scripted,
    published: Arc<Mutex<Vec<Published>>>,
}

struct Published {
    name: String,
    version: String,
    url: String,
    archive: Vec<u8>,
}

impl HelmRepository {
    /// Starts an empty one, which may want a `user:password`.
    pub fn start(login: Option<&'static str>) -> Self {
        let (server, published) = (Scripted::start(Access::Open), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::clone(&published);
        server.script(move |request, _| match login.map(|login| format!("Basic {}", encoded(login))) {
            Some(wanted) if request.authorization() != Some(&wanted) => Reply::new(401),
            _ => answer(request, &shared.lock().expect("no panic in the repository")),
        });
        Self { server, published }
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("http://{}/stable", self.server.host())
    }

    /// Lists an archive, and serves it as `NAME-VERSION.tgz` beside the index.
    pub fn publish(&self, name: &str, version: &str, archive: &[u8]) {
        self.publish_at(&format!("{name}-{version}.tgz"), name, version, archive);
    }

    /// The same, but the index names another URL for it.
    pub fn publish_at(&self, url: &str, name: &str, version: &str, archive: &[u8]) {
        let [url, name, version] = [url, name, version].map(str::to_owned);
        let published = Published { name, version, url, archive: archive.to_vec() };
        self.published.lock().expect("no panic in the repository").push(published);
    }
}

fn answer(request: &Request, published: &[Published]) -> Reply {
    let file = request.target.split('?').next().unwrap_or_default().trim_start_matches("/stable/");
    if file != "index.yaml" {
        let found = published.iter().find(|it| file == format!("{}-{}.tgz", it.name, it.version));
        return found.map_or(Reply::new(404), |it| Reply::new(200).body(it.archive.clone()));
    }
    let etag = format!("\"{}\"", published.len());
    if request.headers.get("if-none-match") == Some(&etag) {
        return Reply::new(304);
    }
    let mut sorted: Vec<_> = published.iter().collect();
    sorted.sort_by_key(|it| &it.name);
    let mut index = "apiVersion: v1\nentries:\n".to_owned();
    for versions in sorted.chunk_by(|a, b| a.name == b.name) {
        index += &format!("  {}:\n", versions[0].name);
        for Published { name, version, url, archive } in versions {
            let digest = Sha256::digest(archive);
            index += &format!(
                "  - {{name: {name}, version: '{version}', digest: '{digest:x}', urls: ['{url}']}}\n"
            );
        }
    }
    Reply::new(200).header("etag", etag).body(index)
}
