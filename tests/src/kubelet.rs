//! In the place of a node: it reports each new Pod as running, and runs nothing.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use serde_json::json;

use crate::cluster::{ADMIN, Cluster};

const COLUMNS: &str =
    r#"-o=jsonpath={.status.phase} {.metadata.namespace} {.metadata.name} {.spec.containers[0].image}{"\n"}"#;

/// It stops when it is dropped.
pub struct Kubelet {
    watch: Child,
    seen: Arc<Mutex<Seen>>,
}

/// Each a namespace and an image.
#[derive(Default)]
struct Seen {
    started: Vec<(String, String)>,
    sick: Vec<(String, String)>,
}

impl Kubelet {
    pub(crate) fn start(cluster: &Cluster) -> Result<Self> {
        let mut watch = cluster.kubectl(ADMIN);
        let mut watch = watch
            .args(["get", "pods", "--all-namespaces", "--watch", COLUMNS])
            .stdout(Stdio::piped())
            .spawn()?;
        let lines = BufReader::new(watch.stdout.take().context("no output")?).lines();
        let (seen, kubeconfig) = (Arc::<Mutex<Seen>>::default(), cluster.kubeconfig(ADMIN));
        let shared = Arc::clone(&seen);
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                let ["Pending", namespace, name, image] = Vec::from_iter(line.split(' '))[..] else {
                    continue;
                };
                let is_ready = shared.lock().unwrap_or_else(PoisonError::into_inner).start(namespace, image);
                let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
                let patch = json!({"status": {"phase": "Running", "conditions": [ready]}}).to_string();
                let mut kubectl = Command::new("kubectl");
                kubectl
                    .env("KUBECONFIG", &kubeconfig)
                    .env("KUBECACHEDIR", kubeconfig.with_file_name("cache"));
                // The Pod may be gone already.
                _ = kubectl
                    .args(["patch", "pod", name, "-n", namespace, "--subresource=status", "-p", &patch])
                    .output();
            }
        });
        Ok(Self { watch, seen })
    }

    /// Pods of this image in this namespace will never be ready.
    pub fn sicken(&self, namespace: &str, image: &str) {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).sick.push((namespace.into(), image.into()));
    }

    /// The tags that Pods of a namespace have had, in their order. A repeat counts only after another tag.
    pub fn tags(&self, namespace: &str) -> Vec<String> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let images = seen.started.iter().filter(|(own, _)| own == namespace);
        let mut tags: Vec<_> =
            images.filter_map(|(_, image)| Some(image.rsplit_once(':')?.1.to_owned())).collect();
        tags.dedup();
        tags
    }
}

impl Seen {
    /// True if the Pod becomes ready.
    fn start(&mut self, namespace: &str, image: &str) -> bool {
        let pod = (namespace.to_owned(), image.to_owned());
        self.started.push(pod.clone());
        !self.sick.contains(&pod)
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        _ = self.watch.kill();
        _ = self.watch.wait();
    }
}
