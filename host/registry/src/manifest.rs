//! What manifests and image configurations say.

use std::collections::BTreeMap;

use serde_json::Value;
use sha2::{Digest, Sha256, Sha512};
use tagwright_facts::Build;
use tagwright_syntax::is_digest;

/// With fewer, a registry may answer 404, or with another digest.
pub(crate) const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
     application/vnd.oci.image.manifest.v1+json, \
     application/vnd.docker.distribution.manifest.list.v2+json, \
     application/vnd.docker.distribution.manifest.v2+json";

const IMAGE_CONFIGS: &[&str] = &[
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
    "application/octet-stream",
];

type Strings = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) enum Manifest {
    Index {
        images: Vec<Child>,
        annotations: Strings,
    },
    Image {
        config: String,
        annotations: Strings,
    },
    /// A chart, a signature, schema 1.
    Other,
}

#[derive(Clone)]
pub(crate) struct Child {
    pub(crate) digest: String,
    /// None: only its own configuration tells, or it is an index too.
    pub(crate) platform: Option<String>,
}

impl Manifest {
    /// None if it is no manifest at all.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let json: Value = serde_json::from_slice(bytes).ok()?;
        let annotations = strings(&json["annotations"]);
        if json["schemaVersion"] == 1 || json["artifactType"].as_str().is_some_and(|it| !is_image_config(it))
        {
            return Some(Self::Other);
        }
        if let Some(entries) = json["manifests"].as_array() {
            let mut images = Vec::new();
            for entry in entries.iter().filter(|entry| !is_attestation(entry)) {
                let platform = platform(&entry["platform"]);
                if platform.is_some() || entry["platform"]["os"] != "unknown" {
                    images.push(Child { digest: digest_in(entry)?, platform });
                }
            }
            return Some(if images.is_empty() { Self::Other } else { Self::Index { images, annotations } });
        }
        let config = digest_in(&json["config"])?;
        // A signature borrows an image's configuration, but has no file system.
        let holds_files = |layer: &Value| {
            layer["mediaType"]
                .as_str()
                .is_none_or(|kind| ["layer", "rootfs", "tar"].iter().any(|it| kind.contains(it)))
        };
        let layers = json["layers"].as_array().map_or(&[][..], Vec::as_slice);
        let is_image = json["config"]["mediaType"].as_str().is_none_or(is_image_config)
            && (layers.is_empty() || layers.iter().any(holds_files));
        Some(if is_image { Self::Image { config, annotations } } else { Self::Other })
    }
}

/// A build without its digest. None if this is no configuration.
pub(crate) fn image(config: &[u8], annotations: Strings) -> Option<Build> {
    let json = serde_json::from_slice(config).ok().filter(Value::is_object)?;
    let mut build = Build::default();
    build.created = json["created"].as_str().and_then(|time| time.parse().ok());
    build.platforms.extend(platform(&json));
    build.labels = strings(&json["config"]["Labels"]);
    build.annotations = annotations;
    Some(build)
}

/// The build of an index, without its digest, from each image and its platform. None without images.
pub(crate) fn index(images: &[(String, Build)], annotations: Strings) -> Option<Build> {
    let (_, typical) = images.iter().find(|(platform, _)| platform == "linux/amd64").or(images.first())?;
    let mut build = typical.clone();
    build.annotations.extend(annotations);
    build.created = images.iter().filter_map(|(_, image)| image.created).max();
    build.platforms.clear();
    for (platform, _) in images {
        if !build.platforms.contains(platform) {
            build.platforms.push(platform.clone());
        }
    }
    Some(build)
}

/// The digest of some bytes, by the algorithm of the digest that they are said to have.
pub(crate) fn digest_of(bytes: &[u8], claimed: Option<&str>) -> String {
    if claimed.is_some_and(|digest| digest.starts_with("sha512:")) {
        format!("sha512:{:x}", Sha512::digest(bytes))
    } else {
        format!("sha256:{:x}", Sha256::digest(bytes))
    }
}

fn is_image_config(media_type: &str) -> bool {
    IMAGE_CONFIGS.contains(&media_type)
}

fn is_attestation(entry: &Value) -> bool {
    entry["annotations"]["vnd.docker.reference.type"] == "attestation-manifest"
}

pub(crate) fn digest_in(descriptor: &Value) -> Option<String> {
    descriptor["digest"].as_str().filter(|digest| is_digest(digest)).map(str::to_owned)
}

fn platform(json: &Value) -> Option<String> {
    let part = |key: &str| {
        let plain =
            |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        json[key].as_str().filter(|part| !part.is_empty() && *part != "unknown" && plain(part))
    };
    let platform = format!("{}/{}", part("os")?, part("architecture")?);
    Some(part("variant").map(|variant| format!("{platform}/{variant}")).unwrap_or(platform))
}

pub(crate) fn strings(json: &Value) -> Strings {
    let entries = json.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}
