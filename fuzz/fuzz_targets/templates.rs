//! Output is bounded, plain text passes unchanged, and `missingkey=error` can only turn output into an
//! error.
#![no_main]

use serde_json::{Value as Json, json};
use tagwright_template::{MAX_OUTPUT, Map, Options, Value, render, substitute};

libfuzzer_sys::fuzz_target!(|template: &str| {
    let data = value(&json!({"a": "1.2.3", "b": ["x", 2, null], "c": {"d": true, "e": ""}, "n": 1.5}));
    let run = |template: &str, strict| render(template, &data, Options { strict, parse_yaml });
    let lenient = run(template, false);
    assert!(lenient.as_ref().map_or(0, String::len) <= MAX_OUTPUT);
    if let Ok(strict) = run(template, true) {
        assert_eq!(lenient.as_ref(), Ok(&strict));
    }
    assert_eq!(substitute(template, &Map::default()).as_deref(), Ok(template));

    if !template.contains("{{") && !template.ends_with('{') {
        let mut parameters = Map::default();
        parameters.set("a", "1.2.3");
        let expected = Ok(format!("{template}1.2.3{template}"));
        assert_eq!(run(&format!("{template}{{{{ .a }}}}{template}"), true), expected);
        assert_eq!(substitute(&format!("{template}{{{{ a }}}}{template}"), &parameters), expected);
    }
});

fn value(json: &Json) -> Value {
    Value::from_json(json, &|_| None)
}

fn parse_yaml(text: &str) -> Option<Value> {
    let file = tagwright_yaml::File::parse(text).ok()?;
    Some(value(&file.documents()[0].get("", &[]).ok()??.value))
}
