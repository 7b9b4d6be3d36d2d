//! Go's regular expressions, respelled for Rust's libraries, which are stricter.

/// Follows the name of each further group that has the same name, which only Go allows.
pub const NAMESAKE: &str = "__";

/// A pattern with the same meaning. What Go rejects is left for the library to reject.
pub fn from_go(pattern: &str) -> String {
    let (mut spelled, mut names, mut rest) = (String::new(), Vec::new(), pattern);
    while let Some(c) = rest.chars().next() {
        let named = rest.strip_prefix("(?P<").or_else(|| rest.strip_prefix("(?<"));
        rest = if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let (text, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            text.chars().for_each(|c| push_literal(c, &mut spelled));
            after
        } else if let Some((name, after)) = named.and_then(|named| named.split_once('>')) {
            let earlier = names.iter().filter(|other| **other == name).count();
            names.push(name);
            spelled.extend(["(?P<", name, &NAMESAKE.repeat(earlier), ">"]);
            after
        } else if let Some(class) = rest.strip_prefix('[') {
            push_class(class, &mut spelled)
        } else {
            let (atom, after) = split_atom(rest);
            if c == '{' && !starts_with_counts(after) {
                spelled.push('\\');
            }
            spelled.push_str(atom);
            after
        };
    }
    spelled
}

/// Copies a class from after its `[`, and gives what follows it.
fn push_class<'a>(class: &'a str, spelled: &mut String) -> &'a str {
    let mut rest = class.strip_prefix('^').unwrap_or(class);
    spelled.push_str(if rest.len() < class.len() { "[^" } else { "[" });
    let (mut is_first, mut may_start_range, mut is_in_range) = (true, false, false);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(']')
            && !is_first
        {
            spelled.push(']');
            return after;
        }
        let named = rest.strip_prefix("[:").and_then(|name| rest.split_at_checked(name.find(":]")? + 4));
        let atom;
        (atom, rest) = named.unwrap_or_else(|| split_atom(rest));
        let is_dash = atom == "-" && may_start_range && !rest.starts_with(']');
        match atom.parse() {
            Ok(c) if !is_dash => push_literal(c, spelled),
            _ => spelled.push_str(atom),
        }
        let is_set = named.is_some() || [r"\d", r"\s", r"\w"].iter().any(|it| it.eq_ignore_ascii_case(atom));
        (is_first, may_start_range, is_in_range) = (false, !is_set && !is_dash && !is_in_range, is_dash);
    }
    rest
}

/// One character, or one escape such as `\d` or `\x{2d}`.
fn split_atom(text: &str) -> (&str, &str) {
    let braced = [r"\x{", r"\p{", r"\P{"].iter().any(|start| text.starts_with(start));
    let characters = if text.starts_with('\\') { 2 } else { 1 };
    let end = if braced { text.find('}').map(|end| end + 1) } else { None };
    text.split_at(end.unwrap_or_else(|| text.chars().take(characters).map(char::len_utf8).sum()))
}

/// Whether `2}`, `2,}` or `2,5}` comes next.
fn starts_with_counts(text: &str) -> bool {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let counts = text.split_once('}').map(|(counts, _)| counts.split_once(',').unwrap_or((counts, "")));
    counts.is_some_and(|(least, most)| !least.is_empty() && is_number(least) && is_number(most))
}

fn push_literal(c: char, spelled: &mut String) {
    if r"\.+*?()|[]{}^$#&-~".contains(c) {
        spelled.push('\\');
    }
    spelled.push(c);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_libraries_read_otherwise_changes() {
        for (go, want) in [
            (r"^[a-z0-9]{2,5}\.(?P<n>\d+)$", r"^[a-z0-9]{2,5}\.(?P<n>\d+)$"),
            (r"[\w-.]", r"[\w\-\.]"),
            (r"[a-f-9]", r"[a-f\-9]"),
            (r"[^][a&&b-]", r"[^\]\[a\&\&b\-]"),
            (r"[[:alpha:]-_]", r"[[:alpha:]\-_]"),
            (r"\Q1.0+\E-\\Q\Qa.", r"1\.0\+-\\Qa\."),
            (r"(?P<n>a)|(?<n>b)", r"(?P<n>a)|(?P<n__>b)"),
            (r"a{,3}\x{2d}{x", r"a\{,3}\x{2d}\{x"),
        ] {
            assert_eq!(from_go(go), want);
        }
    }
}
