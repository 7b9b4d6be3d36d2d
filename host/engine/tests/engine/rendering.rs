//! What the engine hands a renderer, and what it makes of the answers. The programs themselves are
//! tested end to end.

use std::cell::RefCell;
use std::sync::Arc;

use tagwright::render::{Parameter, Tool};
use tagwright::{Blob, Engine, Facts, Failure, Grants, Need, Provider, Render, Rendered, StoredFile};
use tagwright_syntax::Code;

use crate::support::{API, ENGINE, Registry, builder, codes, inputs, options, outcomes};

const GRANTS: &str = "
grants:
  - {name: shop, namespaces: [shop, shop-sources], repositories: ['https://*.example/**', 'https://charts.example'], files: ['chart/**', chart]}
";

/// Serves one chart, and renders its image with the tag of the last parameter.
#[derive(Default)]
struct Chart {
    /// Where the chart's template really is.
    template: Option<&'static str>,
    fault: Option<Failure>,
    renders: RefCell<Vec<Arc<Render>>>,
}

impl Provider for Chart {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            match need {
                Need::Names(pattern) if pattern.name == "chart/*" => {
                    facts.set_names(pattern, Ok(vec!["chart/Chart.yaml".into(), "chart/templates/".into()]));
                }
                Need::Contents(path) => {
                    let real = self.template.unwrap_or("chart/templates/pod.yaml").to_owned();
                    let file =
                        StoredFile::new("templates/pod.yaml".into(), real.clone(), real, Blob::new(*b""));
                    facts.set_contents(path, Ok(vec![file]));
                }
                Need::Render(render) => {
                    self.renders.borrow_mut().push(Arc::clone(render));
                    facts.set_rendered(render, self.fault.clone().map_or_else(|| Ok(pod(render)), Err));
                }
                _ => {}
            }
        }
    }
}

fn pod(render: &Render) -> Rendered {
    let Tool::Helm(helm) = &render.tool else { panic!("only charts are rendered here") };
    let tag = helm.parameters.iter().rev().find_map(|parameter| match parameter {
        Parameter::Typed(text) | Parameter::Text(text) => text.strip_prefix("image.tag="),
        Parameter::File(..) => None,
    });
    let tag = tag.unwrap_or("1.0.0");
    let values = format!(r#"{{"image": {{"repository": "{API}", "tag": "{tag}"}}}}"#);
    Rendered::new(
        format!("{{kind: Pod, spec: {{containers: [{{image: '{API}:{tag}'}}]}}}}"),
        Some(values.into()),
    )
}

fn application(running: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: shop, namespace: shop, annotations: {{tagwright.dev/image-list: '{API}'}}}}
spec:
  source:
    repoURL: https://git.example/env
    path: chart
    helm: {{parameters: [{{name: image.repository, value: {API}}}, {{name: image.tag, value: 1.0.0}}]}}
status: {{summary: {{images: ['{API}:{running}']}}}}
"
    )
}

fn plan(engine: &Engine, text: &str, tags: &[&str], chart: &Chart) -> tagwright::Plan {
    engine.plan(inputs(text), &options(), &(chart, Registry::default().with(API, tags)))
}

fn under_grants() -> Engine {
    builder().grants(Grants::parse("grants.yaml", GRANTS).unwrap()).build().unwrap()
}

#[test]
fn only_an_image_that_changes_or_disagrees_with_its_status_is_rendered() {
    for (running, tags, want, renders) in [
        ("1.0.0", &["1.0.0"][..], "current", 0),
        ("0.9.0", &["1.0.0"], "current", 1),
        ("1.0.0", &["1.0.0", "1.1.0"], "updated 1.1.0", 3),
    ] {
        let chart = Chart::default();
        let plan = plan(&ENGINE, &application(running), tags, &chart);
        assert_eq!((outcomes(&plan), chart.renders.borrow().len()), (vec![want.to_owned()], renders));
        assert_eq!(codes(&plan), [""; 0]);
    }
}

#[test]
fn a_lasting_failure_leaves_a_write_unverified_and_any_other_fails_it() {
    for (fault, want, code) in [
        (Failure::lasting(Code::RenderUnavailable, "no chart"), "updated 1.1.0", "unverified"),
        (Failure::new("render-limit", "too slow"), "failed render-limit", "render-limit"),
    ] {
        let chart = Chart { fault: Some(fault), ..Chart::default() };
        let plan = plan(&ENGINE, &application("1.0.0"), &["1.1.0"], &chart);
        assert_eq!((outcomes(&plan), codes(&plan)), (vec![want.to_owned()], vec![code]));
    }
}

#[test]
fn a_file_outside_the_grant_never_reaches_the_renderer() {
    let engine = under_grants();
    let own = Chart::default();
    assert_eq!(codes(&plan(&engine, &application("1.0.0"), &["1.1.0"], &own)), [""; 0]);
    let requester = &own.renders.borrow()[0].requester;
    assert_eq!(requester.grant.as_deref(), Some("shop"));
    assert!(
        requester.may_pull_from("https://charts.example") && !requester.may_pull_from("https://other.test")
    );

    let linked = Chart { template: Some("blog/secret.yaml"), ..Chart::default() };
    assert_eq!(codes(&plan(&engine, &application("1.0.0"), &["1.1.0"], &linked)), ["unverified"]);
    assert!(linked.renders.borrow().is_empty());
}

#[test]
fn a_release_reaches_only_the_sources_and_secrets_of_its_tenant() {
    let engine = under_grants();
    for (namespace, login, is_rendered) in [
        ("shop", ", secretRef: {name: login}", true),
        ("shop-sources", "", true),
        ("shop-sources", ", secretRef: {name: login}", false),
        ("blog", "", false),
    ] {
        let text = format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: shop, namespace: shop, annotations: {{tagwright.dev/image-list: '{API}'}}}}
spec:
  chart: {{spec: {{chart: api, sourceRef: {{kind: HelmRepository, name: charts, namespace: {namespace}}}}}}}
  values: {{image: {{repository: {API}, tag: 1.0.0}}}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: charts, namespace: {namespace}}}
spec: {{url: 'https://charts.example'{login}}}
"
        );
        let chart = Chart::default();
        assert_eq!(outcomes(&plan(&engine, &text, &["1.0.0"], &chart)), ["current"]);
        assert_eq!(!chart.renders.borrow().is_empty(), is_rendered, "{namespace}{login}");
    }
}
