//! The `image-list` syntax: `[alias=]name[:constraint][@digest]`, separated by commas.

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Item<'a> {
    pub(super) alias: &'a str,
    pub(super) name: &'a str,
    pub(super) constraint: Option<&'a str>,
}

/// The items of a list, unparsed. A comma inside a constraint does not end one.
pub(super) fn split(list: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut has_constraint = false;
    for piece in list.split(',').map(str::trim).filter(|piece| !piece.is_empty()) {
        match items.last_mut() {
            Some(item) if has_constraint && continues_constraint(piece) => item.extend([", ", piece]),
            _ => {
                has_constraint = Item::parse(piece).constraint.is_some();
                items.push(piece.to_owned());
            }
        }
    }
    items
}

/// Names can start with a digit too: `123456789012.dkr.example/api`, `3scale=…`.
fn continues_constraint(piece: &str) -> bool {
    let version = piece.split([' ', '-', '+', '|']).next().unwrap_or_default();
    piece.starts_with(['<', '>', '=', '!', '~', '^'])
        || (piece.starts_with(|c: char| c.is_ascii_digit())
            && !piece.contains(['/', ':'])
            && version.chars().all(|c| c.is_ascii_digit() || ".xX*".contains(c)))
}

impl<'a> Item<'a> {
    pub(super) fn parse(item: &'a str) -> Self {
        // The `=` of `api:>=1.2` belongs to the constraint.
        let (alias, image) = match item.split_once('=') {
            Some((alias, image)) if !alias.contains(':') => (alias.trim(), image.trim()),
            _ => ("", item.trim()),
        };
        let image = image.split_once('@').map_or(image, |(image, _digest)| image);
        let last_part = image.rsplit('/').next().unwrap_or(image);
        let (short_name, constraint) = last_part.split_once(':').unwrap_or((last_part, ""));
        Self {
            alias: if alias.is_empty() { short_name.trim() } else { alias },
            name: image.split_at(image.len() - last_part.len() + short_name.len()).0.trim(),
            constraint: Some(constraint.trim()).filter(|constraint| !constraint.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_alias_name_and_constraint() {
        for (item, alias, name, constraint) in [
            ("redis", "redis", "redis", None),
            ("app:>=1.2", "app", "app", Some(">=1.2")),
            ("a = app:>=1.2 <2", "a", "app", Some(">=1.2 <2")),
            ("localhost:5000/api:~1", "api", "localhost:5000/api", Some("~1")),
            ("localhost:5000/api:=1", "api", "localhost:5000/api", Some("=1")),
            ("team/api=r.example/a/b:dev@sha256:00", "team/api", "r.example/a/b", Some("dev")),
        ] {
            assert_eq!(Item::parse(item), Item { alias, name, constraint }, "{item}");
        }
    }

    #[test]
    fn only_a_constraint_goes_on_after_a_comma() {
        for (list, want) in [
            ("a=x:>=1.2, <2,b=y", &["a=x:>=1.2, <2", "b=y"][..]),
            ("a=x:>=1, 1.x-0 || >=3,\n b=y,", &["a=x:>=1, 1.x-0 || >=3", "b=y"]),
            ("x:1.x, 123456789012.dkr.example/y", &["x:1.x", "123456789012.dkr.example/y"]),
            ("x:1.x, 3scale=y, 1-a=z:1, 389ds", &["x:1.x", "3scale=y", "1-a=z:1", "389ds"]),
            ("x, 2048", &["x", "2048"]),
        ] {
            assert_eq!(split(list), want, "{list}");
        }
    }
}
