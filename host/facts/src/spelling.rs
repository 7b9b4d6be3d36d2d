//! Help for a mistyped name.

/// More choices than this are not listed in a message.
const MOST_CHOICES: usize = 4;

/// The known name that a mistyped one is close to.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = known.map(|other| (strsim::damerau_levenshtein(name, other), other));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= (name.len() / 3).max(2)).then_some(nearest)
}

/// Suggests the nearest name, or all of a few. For more, `otherwise` should say where they are listed.
pub fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone, otherwise: &str) -> String {
    if let Some(nearest) = nearest(name, known.clone()) {
        return format!("did you mean `{nearest}`?");
    }
    match Vec::from_iter(known.take(MOST_CHOICES + 1)).as_slice() {
        [] => "remove it".to_owned(),
        [only] => format!("use `{only}`"),
        [first @ .., last] if first.len() < MOST_CHOICES => {
            format!("use `{}` or `{last}`", first.join("`, `"))
        }
        _ => otherwise.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_few_choices_are_listed() {
        for (name, known, help) in [
            ("pasued", "one two three four paused", "did you mean `paused`?"),
            ("colour", "", "remove it"),
            ("colour", "one", "use `one`"),
            ("colour", "one two three six", "use `one`, `two`, `three` or `six`"),
            ("colour", "one two three six ten", "look it up"),
        ] {
            assert_eq!(did_you_mean(name, known.split_whitespace(), "look it up"), help);
        }
    }
}
