use crate::{Error, Map, Options, Value, render, substitute};

fn parse(text: &str) -> Option<Value> {
    Some(Value::from_json(&serde_json::from_str(text).ok()?, &|_| None))
}

fn data() -> Value {
    parse(include_str!("data.json")).unwrap()
}

fn lenient(template: &str, data: &Value) -> Result<String, Error> {
    render(template, data, Options { strict: false, parse_yaml: parse })
}

/// `go.txt` holds each template above what Go 1.26 with Sprig 3.3 printed for it, with `⏎` for a newline.
#[test]
fn templates_render_as_in_go() {
    for case in include_str!("go.txt").trim_end().split("\n\n") {
        let (template, want) = case.split_once('\n').unwrap();
        let got = match lenient(template, &data()) {
            Ok(output) => output.replace('\n', "⏎"),
            Err(Error::Invalid(_) | Error::Missing(_)) => "FAILS".to_owned(),
            Err(unknown) => unknown.to_string(),
        };
        assert_eq!(got, want, "{template}");
    }
}

#[test]
fn a_missing_key_is_named() {
    let strict = |template| render(template, &data(), Options { strict: true, parse_yaml: parse });
    assert_eq!(strict("{{ .images.nope | default 1 }}"), Err(Error::Missing(".images.nope".into())));
    assert_eq!(strict(r#"{{ index . "nope" | default 1 }}"#), Ok("1".into()));
    assert_eq!(lenient("{{ .nope | upper }}", &data()), Err(Error::Missing(".nope".into())));
}

#[test]
fn what_cannot_be_computed_is_marked_or_refused() {
    let mut open = Map { open: true, ..Map::default() };
    open.set("tag", "1.0");
    for (template, want) in [
        ("{{ .tag }}-{{ .metadata.labels.env }}", Some("1.0-⟦metadata.labels.env⟧")),
        (r#"{{ index .metadata "a/b" | quote }}"#, Some("\"⟦metadata.a/b⟧\"")),
        (r#"{{ .name | default "x" }}"#, Some("⟦default(x name)⟧")),
        ("{{ .tag | sha512sum | trunc 4 }}", Some("⟦trunc(4 sha512sum())⟧")),
        ("{{ toYaml . }}", Some("⟦toYaml()⟧")),
        (r#"{{ if eq .name "east" }}a{{ end }}"#, None),
        ("{{ range .zones }}a{{ end }}", None),
        ("{{ or .name .tag }}", None),
        (r#"{{ $d := dict }}{{ $_ := set $d "a" 1 }}{{ $d.a }}"#, None),
    ] {
        match lenient(template, &open.clone().into()) {
            Err(Error::Unknown(_)) => assert_eq!(want, None, "{template}"),
            other => assert_eq!(other.as_deref(), Ok(want.unwrap_or("an unknown")), "{template}"),
        }
    }
}

#[test]
fn work_and_output_are_limited() {
    for template in [
        r#"{{ define "t" }}{{ template "t" }}{{ end }}{{ template "t" }}"#.to_owned(),
        r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#.to_owned(),
        "{{ range 1000000000 }}{{ end }}".to_owned(),
        r#"{{ repeat 1000000000 "a" }}"#.to_owned(),
        r#"{{ range 10 }}{{ repeat 500000 "a" }}{{ end }}"#.to_owned(),
        "{{ $l := list }}{{ range 100 }}{{ $l = list $l }}{{ end }}".to_owned(),
        "{{ $l := list }}{{ range 30 }}{{ $l = list $l $l }}{{ end }}".to_owned(),
        format!("{{{{ {}1 }}}}", "(".repeat(10_000)),
        "{{ if 1 }}".repeat(10_000),
    ] {
        assert!(matches!(lenient(&template, &data()), Err(Error::Unknown(_))), "{template:.80}");
    }
}

#[test]
fn a_number_can_keep_its_spelling() {
    let data =
        Value::from_json(&serde_json::json!({"tag": 1.1}), &|at| (at == "/tag").then(|| "1.10".into()));
    assert_eq!(lenient("{{ .tag }} {{ eq .tag 1.1 }}", &data).unwrap(), "1.10 true");
}

#[test]
fn flat_placeholders_take_only_strings() {
    let mut parameters = Map::default();
    parameters.set("values.tag", "{{env}}");
    parameters.set("env", "dev");
    parameters.set("on", true);
    for (template, want) in [
        ("a-{{env}}-{{ env }}", "a-dev-dev"),
        ("{{values.tag}}", "{{env}}"),
        ("{{ nope }} {{on}} {{}} {{.env}}", "{{ nope }} {{on}} {{}} {{.env}}"),
        ("{{env}} {{env", "dev {{env"),
    ] {
        assert_eq!(substitute(template, &parameters).unwrap(), want);
    }
}
