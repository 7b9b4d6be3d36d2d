//! The order in which a template tries values, as in `.Values.a | default .Values.b`.
//!
//! Charts use functions that the `template` crate rejects, so this reads single actions, leniently.

const MAX_DEPTH: usize = 16;

/// Functions whose result is empty just if their last argument is.
const TRANSPARENT: [&str; 3] = ["toString", "trim", "lower"];

/// Every list of operands from which an action takes the first that is not empty.
pub(super) fn chains(template: &str) -> Vec<Vec<&str>> {
    let mut found = Vec::new();
    for action in template.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0)) {
        let last = pipeline(&mut tokens(action), 0, &mut found);
        found.push(last);
    }
    found.retain(|chain| chain.len() > 1);
    found
}

fn tokens(action: &str) -> impl Iterator<Item = &str> {
    let mut rest = action.trim_matches('-');
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            '(' | ')' | '|' => 1,
            quote @ ('"' | '`') => rest.get(1..)?.find(quote)? + 2,
            _ => rest.find(|c: char| c.is_whitespace() || "()|".contains(c)).unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at_checked(length)?;
        rest = after;
        Some(token)
    })
}

/// The chain that a pipeline yields. Those that other functions consume go to `found`.
fn pipeline<'a>(
    tokens: &mut dyn Iterator<Item = &'a str>,
    depth: usize,
    found: &mut Vec<Vec<&'a str>>,
) -> Vec<&'a str> {
    let (mut words, mut piped) = (Vec::new(), None);
    while let Some(token) = tokens.next().filter(|token| *token != ")") {
        match token {
            "(" if depth < MAX_DEPTH => words.push(pipeline(tokens, depth + 1, found)),
            "|" => piped = Some(command(words.drain(..).chain(piped).collect(), found)),
            ":=" | "=" => words.clear(),
            word => words.push(vec![word]),
        }
    }
    command(words.into_iter().chain(piped).collect(), found)
}

fn command<'a>(words: Vec<Vec<&'a str>>, found: &mut Vec<Vec<&'a str>>) -> Vec<&'a str> {
    let Some((first, arguments)) = words.split_first() else { return Vec::new() };
    match (first.as_slice(), arguments) {
        (_, []) => first.clone(),
        (["default"], [fallback, given]) => [given.as_slice(), fallback].concat(),
        (["coalesce" | "or"], _) => arguments.concat(),
        ([name], [given]) if TRANSPARENT.contains(name) => given.clone(),
        _ => {
            found.extend(words);
            Vec::new()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_come_in_the_order_that_they_are_tried() {
        for (template, want) in [
            ("{{ .a | default .b }}", ".a .b"),
            ("{{- default .b .a -}}", ".a .b"),
            ("{{ .a | default .b | default .c | quote }}", ".a .b .c"),
            ("{{ default (default .c .b) .a }}", ".a .b .c"),
            ("{{ $tag := coalesce .a (.b | toString)\n  .c }}", ".a .b .c"),
            (r#"{{ printf "%s:%s|)" (or .a .b) (.c | default "x y") }}"#, r#".a .b, .c "x y""#),
            ("{{ .a }}:{{ .b }} .c | default .d", ""),
            ("{{ if and .a .b }}", ""),
            ("{{ ((((((((((((((((((((( \"é", ""),
        ] {
            let found: Vec<_> = chains(template).iter().map(|chain| chain.join(" ")).collect();
            assert_eq!(found.join(", "), want, "{template}");
        }
    }
}
