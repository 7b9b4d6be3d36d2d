//! Diagnostics as SARIF 2.1.0, which code scanning services show on pull requests.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tagwright::Diagnostic;

use super::subject;
use crate::inputs::STDIN;
use crate::reference::Kind;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn sarif(diagnostics: &[Diagnostic]) -> Value {
    let codes: BTreeSet<_> = diagnostics.iter().map(|diagnostic| &diagnostic.code).collect();
    let rules: Vec<_> = codes.into_iter().map(|code| rule(code)).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tagwright", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": diagnostics.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn rule(code: &str) -> Value {
    match Kind::Code.note(code) {
        "" => json!({"id": code}),
        note => json!({"id": code, "help": {"text": note, "markdown": note}}),
    }
}

fn result(diagnostic: &Diagnostic) -> Value {
    let about = subject(diagnostic.resource.as_ref(), diagnostic.alias.as_deref());
    let about = if about.is_empty() { about } else { about + ": " };
    let help = diagnostic.help.as_ref().map(|help| format!("\n\n{help}")).unwrap_or_default();
    let location = diagnostic.file.as_deref().filter(|file| *file != STDIN).map(|file| {
        let region = json!({"startLine": diagnostic.line.unwrap_or(1)});
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": region}})
    });
    json!({
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": format!("{about}{}{help}", diagnostic.message)},
        "locations": location.as_slice(),
    })
}

fn uri(file: &str) -> String {
    let path = utf8_percent_encode(&file.replace(MAIN_SEPARATOR, "/"), ESCAPED_IN_PATH).to_string();
    if Path::new(file).is_absolute() { format!("file:///{}", path.trim_start_matches('/')) } else { path }
}
