//! JSON as YAML.

/// A JSON value as one line of a YAML stream. JSON may hold raw what YAML only takes escaped.
pub fn as_document(value: &serde_json::Value) -> String {
    let mut line = "--- ".to_owned();
    for c in value.to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                line += &format!("\\u{:04x}", u32::from(c));
            }
            _ => line.push(c),
        }
    }
    line + "\n"
}
