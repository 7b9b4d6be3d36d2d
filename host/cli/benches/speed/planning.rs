//! Whole plans: many Applications, the same ones again, and very many tags.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tagwright::{Delivery, Engine, Facts, Input, Need, Options, Provider};
use tagwright_registry::TagsFile;
use tagwright_tests::stdout;

use crate::measure::{ratio, tags, tagwright, time, usage};

const LOAD_YAML: &str = "import sys, yaml; list(yaml.load_all(open(sys.argv[1]), yaml.CSafeLoader))";

fn application(number: usize, tag: &str) -> String {
    let image = format!("registry.example/shop/service-{}", number / 10);
    format!(
        "---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: app-{number}
  namespace: argocd
  labels: {{team: shop}}
  annotations:
    argocd-image-updater.argoproj.io/image-list: api={image}:1.x
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: app-{number}
  source:
    repoURL: https://charts.example
    chart: service
    targetRevision: 3.0.0
    helm:
      valuesObject:
        replicas: 2
        image:
          repository: {image}
          tag: {tag}
  syncPolicy:
    automated: {{prune: true, selfHeal: true}}
"
    )
}

fn tags_file(repositories: usize, tags_each: usize) -> Result<String> {
    let listing = |number| (format!("registry.example/shop/service-{number}"), tags(tags_each));
    Ok(serde_json::to_string(&(0..repositories).map(listing).collect::<BTreeMap<_, _>>())?)
}

/// The time and memory of `plan`, and the folder that it ran in.
fn plan(applications: usize, tags_each: usize) -> Result<(Duration, u64, tempfile::TempDir)> {
    let folder = tempfile::tempdir()?;
    fs::write(
        folder.path().join("apps.yaml"),
        (0..applications).map(|n| application(n, "1.0.0")).collect::<String>(),
    )?;
    fs::write(folder.path().join("tags.json"), tags_file(applications.div_ceil(10), tags_each)?)?;
    let mut command = tagwright(folder.path(), "plan apps.yaml --tags tags.json -o json");
    let updated = stdout(&mut command)?.matches(r#""updated""#).count();
    ensure!(updated == applications, "{updated} of {applications} were updated");
    Ok((time(&mut command)?, usage(&command)?.mebibytes, folder))
}

pub(crate) fn applications() -> Result<()> {
    let ((small, ..), (large, memory, folder)) = (plan(500, 200)?, plan(5_000, 200)?);
    let loading = time(Command::new("python3").args(["-c", LOAD_YAML]).arg(folder.path().join("apps.yaml")))?;
    println!(
        "  5,000 Applications: {large:.2?} and {memory} MiB; PyYAML loads them in {loading:.2?} (1/{:.2}); 500 take {small:.2?} (1/{:.1})",
        ratio(large, loading),
        ratio(large, small),
    );
    Ok(())
}

pub(crate) fn million_tags() -> Result<()> {
    let ((small, ..), (large, memory, _)) = (plan(1, 100_000)?, plan(1, 1_000_000)?);
    println!(
        "  1,000,000 tags: {large:.2?} and {memory} MiB; 100,000 take {small:.2?} (1/{:.1})",
        ratio(large, small)
    );
    Ok(())
}

struct Counted(TagsFile, AtomicUsize);

impl Provider for Counted {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.1.fetch_add(needs.iter().filter(|need| matches!(need, Need::Tags(_))).count(), Relaxed);
        self.0.fetch(needs, facts);
    }
}

/// The engine as the controller sets it up, over Applications that are current.
pub(crate) fn unchanged_cycle() -> Result<()> {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let builder = Engine::builder().grants(tagwright::Grants::default()).memo(128 << 20);
    let engine = builder.on_call(move |_| _ = counter.fetch_add(1, Relaxed)).build()?;
    let registry = Counted(TagsFile::parse(&tags_file(500, 200)?)?, AtomicUsize::new(0));
    for cycle in ["first", "second"] {
        let inputs = (0..5_000)
            .map(|n| Input::parse(n.to_string(), &application(n, "1.3.5")))
            .collect::<Result<_, _>>()?;
        let (mut options, start) = (Options::default(), Instant::now());
        options.delivery = Delivery::Cluster;
        let plan = engine.plan(inputs, &options, &registry);
        ensure!(
            plan.updates.len() == 5_000
                && plan.diagnostics.iter().all(|d| d.severity == tagwright::Severity::Note),
            "{:?}",
            plan.diagnostics.first()
        );
        let (calls, listings) = (calls.swap(0, Relaxed), registry.1.swap(0, Relaxed));
        println!(
            "  {cycle} cycle: {:.2?}, {calls} policy calls, {listings} listings, {} patches",
            start.elapsed(),
            plan.patches.len()
        );
    }
    Ok(())
}
