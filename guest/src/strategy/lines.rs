//! The lines of a packed listing.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Lines that each end in a newline, from the last to the first.
///
/// The host sorts tags by name, so this way the best tend to come first, and the rest are quickly beaten.
pub(super) struct Lines<'a>(Option<&'a str>);

impl<'a> Lines<'a> {
    pub(super) fn new(packed: &'a str) -> Self {
        Self(packed.strip_suffix('\n'))
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.take()?;
        let Some(at) = last_newline(text.as_bytes()) else { return Some(text) };
        self.0 = text.get(..at);
        text.get(at + 1..)
    }
}

pub(super) fn count(packed: &str) -> u32 {
    let (words, rest) = packed.as_bytes().as_chunks();
    let in_words: u32 = words.iter().map(|word| newlines(*word).count_ones()).sum();
    in_words + rest.iter().map(|byte| u32::from(*byte == b'\n')).sum::<u32>()
}

/// Each turn of a loop pays for fuel and the deadline, so this looks at eight bytes in one.
#[inline]
fn last_newline(mut bytes: &[u8]) -> Option<usize> {
    while let Some((before, word)) = bytes.split_last_chunk() {
        if let Some(bit) = newlines(*word).checked_ilog2() {
            return Some(before.len() + bit as usize / 8);
        }
        bytes = before;
    }
    bytes.iter().rposition(|byte| *byte == b'\n')
}

/// The high bit of each byte that is a newline.
#[inline]
fn newlines(word: [u8; 8]) -> u64 {
    let (differing, low_bits) = (u64::from_le_bytes(word) ^ (ONES * u64::from(b'\n')), ONES * 0x7f);
    !(((differing & low_bits) + low_bits) | differing | low_bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_are_the_lines_of_the_standard_library() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let characters = ['\n', '\u{b}', '\t', '\0', 'Ċ', '1', '.', 'a', 'z'];
            let text: String = (0..rng.usize(..40)).filter_map(|_| rng.choice(characters)).collect();
            let packed: String = text.lines().flat_map(|line| [line, "\n"]).collect();
            assert!(Lines::new(&packed).eq(packed.lines().rev()), "{packed:?}");
            assert_eq!(count(&packed) as usize, packed.lines().count(), "{packed:?}");
        }
    }
}
