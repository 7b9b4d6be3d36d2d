//! Finding the one word in which two texts differ, such as a tag in a template or an argument.

fn is_space(c: char) -> bool {
    c.is_whitespace() || "{[,".contains(c)
}

/// Whether a word ends at this character.
pub(super) fn is_edge(c: char) -> bool {
    is_space(c) || "=}]".contains(c)
}

/// What two texts share before they differ, and then the whole words in which they do, unquoted.
pub(super) fn differing_words<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str, &'a str) {
    let words = |text: &'a str| text.split_inclusive(is_edge);
    let lead: usize = words(old)
        .zip(words(new))
        .take_while(|(a, b)| a == b && a.ends_with(is_edge))
        .map(|(a, _)| a.len())
        .sum();
    let (shared, new) = new.split_at(lead);
    let old = old.get(lead..).unwrap_or_default();
    let tail = |text: &'a str| text.find(is_edge).and_then(|end| text.get(end..)).unwrap_or_default();
    let shared_tail = if tail(old) == tail(new) { tail(new) } else { "" };
    let word = |text: &'a str| unquoted(text.strip_suffix(shared_tail).unwrap_or(text));
    let (old, new) = (word(old), word(new));
    // A quote that was opened earlier in the text may close after the word.
    let unclosed = |quote| Some((old.strip_suffix(quote)?, new.strip_suffix(quote)?));
    let (old, new) = QUOTES.into_iter().find_map(unclosed).unwrap_or((old, new));
    (shared, old, new)
}

const QUOTES: [char; 2] = ['"', '\''];

/// Only a pair counts, since a lone quote would swallow the text after it.
fn unquoted(word: &str) -> &str {
    QUOTES.into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(word)
}

/// The key of the value that follows `lead`. That of a parameter's `value` is the `name` before it.
pub(super) fn key_before(lead: &str) -> Option<&str> {
    let lead = lead.trim_end_matches([' ', '"', '\'']).strip_suffix(':')?;
    let mut words = lead.rsplit(is_space).filter(|word| !word.is_empty()).map(unquoted);
    match [words.next()?, words.next().unwrap_or_default(), words.next().unwrap_or_default()] {
        ["value", name, "name:"] => Some(name),
        [key, ..] => Some(key),
    }
}
