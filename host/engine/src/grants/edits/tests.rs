use super::*;
use crate::grants::Grant;

/// Whether a tenant with the defaults may turn one document into another, having chosen 1.1.0 and 2.0.0-slim.
/// `API` stands for its image, and the writer has read every list entry.
fn allows(old: &str, new: &str) -> bool {
    const API: &str = "registry.example/shop/api";
    let digest = format!("sha256:{}", "a".repeat(64));
    let parse = |text: &str| {
        let file = tagwright_yaml::File::parse(&text.replace("API", API).replace("SHA", &digest)).unwrap();
        file.documents()[0].get("", &[]).unwrap().unwrap()
    };
    let tenant = Tenant::new(Grant::named("shop").into(), "shop", true, false);
    let chosen = Version::parse(&format!("1.1.0@{digest}"));
    let variant = Version::parse("2.0.0-slim");
    let judge =
        Judge { tenant: &tenant, image: API, chosen: &[&chosen, &variant], was_read: &|_, _, _| true };
    judge.check("", parse(old), parse(new)).is_ok()
}

#[test]
fn ordinary_layouts_take_the_version() {
    for old in [
        "image: API:1.0.0",
        "args: ['--image=API:1.0.0 --verbose']",
        "image: {registry: registry.example, repository: shop/api, tag: 1.0.0}",
        "api: {name: API, version: 1.0.0}",
        "image: {version: 1.0.0}",
        "image: {tagOverride: 1.0.0}",
        "parameters: [{name: image.tagOverride, value: 1.0.0}]",
        "images: {api: 1.0.0}",
        "images: {tags: {api: 'API:1.0.0'}}",
        "images: [{name: backend, tag: 1.0.0}]",
        "images: [{name: API, newTag: 1.0.0}]",
        "parameters: [{name: images.api, value: 1.0.0}]",
        "parameters: [{name: image.version, value: 1.0.0}]",
        "env: [{name: IMAGE_VERSION, value: 1.0.0}]",
        r#"values: "image: {{ .registry }}/shop/api:1.0.0\nzone: a""#,
        r#"values: "image: '{{ .registry }}/shop/api:1.0.0'\nzone: a""#,
        r#"patch: "- name: image.tag\n  value: '1.0.0'\n{{- end }}""#,
    ] {
        assert!(allows(old, &old.replace("1.0.0", "1.1.0")), "{old}");
    }
    for (old, new) in [
        ("tag: 1.0", "tag: '1.1.0'"),
        ("image: {tag: 1.0.0, suffix: -slim}", "image: {tag: 2.0.0, suffix: -slim}"),
        ("image: {tagOverride: 1.0.0}", "image: {tagOverride: 1.1.0}"),
        ("image: {sha: ''}", &format!("image: {{sha: {}}}", "a".repeat(64))),
        ("tag: '{{ .tag }}'", "tag: 1.1.0"),
        ("image: {tag: null}", "image: {tag: 1.1.0}"),
        ("images: []", "images: ['api=API:1.1.0']"),
        ("images: []", "images: [{name: API, digest: 'SHA'}]"),
        ("parameters: []", "parameters: [{name: image.tag, value: 1.1.0, forceString: true}]"),
        ("{}", "helm: {parameters: [{name: replicas, value: '2'}]}"),
    ] {
        assert!(allows(old, new), "{new}");
    }
}

#[test]
fn other_places_do_not() {
    for old in [
        "forProvider: {tags: {role: 1.0.0}}",
        "images: {registry: 1.0.0}",
        "sidecar: {name: registry.example/other, tag: 1.0.0}",
        "chart: {name: api, version: 1.0.0}",
        r#"patch: "- name: user\n  value: 1.0.0""#,
    ] {
        assert!(!allows(old, &old.replace("1.0.0", "1.1.0")), "{old}");
    }
}

#[test]
fn nothing_rides_along_with_the_version() {
    for (old, new) in [
        ("values: {tag: 1.0.0}", "values: {tag: 1.1.0, securityContext: null}"),
        ("values: {tag: 1.0.0, ingress: null}", "values: {tag: 1.1.0}"),
        ("args: [a]", "args: [a, null]"),
        ("tag: 1.0.0", "tag: '2.0'"),
        ("privileged: false", "privileged: 'false'"),
        ("parameters: []", "parameters: [{name: auth.enabled, value: null}]"),
        ("parameters: []", "parameters: [{name: 'user=admin,image.tag', value: 1.1.0}]"),
        ("{}", r#"tag: "x\nprivileged: true\n#=1.1.0""#),
        (r#"values: "tag: 1.0.0\nnetworkPolicy: true""#, "values: 'tag: 1.1.0'"),
        (r#"values: "tag: 1.0.0\na: b""#, r#"values: "tag: '1.1.0\na: b""#),
        ("image: API:1.0.0", "image: shop/api:1.1.0"),
        ("image: API:1.0.0", "image: API"),
        ("images: {db: 'postgres:15'}", "images: {db: 1.1.0}"),
        ("images: []", "images: [{name: postgres, digest: 'SHA'}]"),
        ("spec: {a: b}", "spec: {a: b, initContainers: [{name: x, image: other}]}"),
    ] {
        assert!(!allows(old, new), "{new}");
    }
}
