//! Things to put into a registry.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A manifest, and all that it refers to.
#[derive(Clone)]
pub struct Artifact {
    pub(super) media_type: &'static str,
    pub(super) manifest: Vec<u8>,
    pub(super) blobs: Vec<Vec<u8>>,
    pub(super) children: Vec<Artifact>,
    platform: Value,
}

/// The media types of one specification.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// The OCI image specification.
    Oci,
    /// Docker's schema 2.
    Docker,
}

/// An empty tar archive.
const EMPTY_LAYER: [u8; 1024] = [0; 1024];
const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const OCI_CONFIG: &str = "application/vnd.oci.image.config.v1+json";

impl Format {
    /// An image for one platform, such as `linux/arm64/v8`, which it also has as a label.
    pub fn image(self, platform: &str, created: &str) -> Artifact {
        let types = match self {
            Self::Oci => [OCI_MANIFEST, OCI_CONFIG, "application/vnd.oci.image.layer.v1.tar"],
            Self::Docker => [
                "application/vnd.docker.distribution.manifest.v2+json",
                "application/vnd.docker.container.image.v1+json",
                "application/vnd.docker.image.rootfs.diff.tar.gzip",
            ],
        };
        let parts: Value = ["os", "architecture", "variant"].into_iter().zip(platform.split('/')).collect();
        let mut config = parts.clone();
        config["created"] = created.into();
        config["config"] = json!({"Labels": {"platform": platform}});
        Artifact { platform: parts, ..Artifact::manifest(types, &config) }
    }

    /// An index of these images.
    pub fn index(self, images: impl IntoIterator<Item = Artifact>) -> Artifact {
        let media_type = match self {
            Self::Oci => "application/vnd.oci.image.index.v1+json",
            Self::Docker => "application/vnd.docker.distribution.manifest.list.v2+json",
        };
        let children: Vec<_> = images.into_iter().collect();
        let entry = |child: &Artifact| {
            let mut entry = descriptor(child.media_type, &child.manifest);
            entry["platform"] = child.platform.clone();
            entry
        };
        let index = json!({
            "schemaVersion": 2,
            "mediaType": media_type,
            "manifests": children.iter().map(entry).collect::<Value>(),
            "annotations": {"kind": "index"},
        });
        Artifact { children, ..Artifact::raw(media_type, &index) }
    }
}

impl Artifact {
    /// A `linux/amd64` image that was built on this day of May 2026.
    pub fn of_day(day: u32) -> Self {
        Format::Oci.image("linux/amd64", &format!("2026-05-{day:02}T00:00:00Z"))
    }

    /// The `n`th of up to 3600 images that were built a second apart, in April 2026.
    pub fn nth(n: usize) -> Self {
        Format::Oci.image("linux/amd64", &format!("2026-04-01T00:{:02}:{:02}Z", n / 60, n % 60))
    }

    /// A Helm chart.
    pub fn chart() -> Self {
        Self::chart_of(EMPTY_LAYER.to_vec())
    }

    /// A Helm chart with this archive.
    pub fn chart_of(archive: Vec<u8>) -> Self {
        let types = [
            OCI_MANIFEST,
            "application/vnd.cncf.helm.config.v1+json",
            "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
        ];
        Self::with_layer(types, &json!({"name": "shop"}), archive)
    }

    /// A signature, as cosign stores it.
    pub fn signature() -> Self {
        let types = [OCI_MANIFEST, OCI_CONFIG, "application/vnd.dev.cosign.simplesigning.v1+json"];
        Self::manifest(types, &json!({"created": "2030-01-01T00:00:00Z"}))
    }

    /// Any JSON, served as a manifest.
    pub fn raw(media_type: &'static str, manifest: &Value) -> Self {
        let manifest = manifest.to_string().into_bytes();
        Self { media_type, manifest, blobs: Vec::new(), children: Vec::new(), platform: Value::Null }
    }

    /// The same without a platform in an index.
    #[must_use]
    pub fn unnamed(self) -> Self {
        Self { platform: Value::Null, ..self }
    }

    /// Of the manifest.
    pub fn digest(&self) -> String {
        digest(&self.manifest)
    }

    fn manifest(types: [&'static str; 3], config: &Value) -> Self {
        Self::with_layer(types, config, EMPTY_LAYER.to_vec())
    }

    fn with_layer(
        [media_type, config_type, layer_type]: [&'static str; 3],
        config: &Value,
        layer: Vec<u8>,
    ) -> Self {
        let config = config.to_string().into_bytes();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": media_type,
            "config": descriptor(config_type, &config),
            "layers": [descriptor(layer_type, &layer)],
        });
        Self { blobs: vec![config, layer], ..Self::raw(media_type, &manifest) }
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
}
